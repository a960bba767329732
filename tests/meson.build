cmocka = dependency('cmocka', required: false, disabler: true)

foreach name : ['class', 'clock_map', 'decoder', 'filter', 'glob', 'packer', 'plain']
  test(name,
    executable('test_' + name, 'unit' / 'test_' + name + '.c',
      include_directories: includes,
      link_with: [analysis, drain, rules],
      dependencies: cmocka,
      build_by_default: false),
    timeout: 120)
endforeach

test('crash_format',
  executable('test_crash_format', 'unit/test_crash_format.c', '../src/crash/format.c',
    include_directories: includes,
    dependencies: cmocka,
    build_by_default: false))

if has_kernel
  test('kernel_events',
    executable('test_kernel_events', 'unit/test_kernel_events.c',
      include_directories: includes,
      link_with: kernel,
      dependencies: cmocka,
      build_by_default: false),
    timeout: 120)
endif

if has_kernel
  test('tasks',
    executable('test_tasks', 'unit' / 'test_tasks.c',
      include_directories: includes,
      link_with: kernel,
      dependencies: cmocka,
      build_by_default: false))
endif

if has_relay
  store_faults = declare_dependency(
    sources: 'unit/store_faults.c',
    link_args: '-Wl,--wrap=' + ',--wrap='.join('pwrite64', 'ftruncate64', 'openat64', 'mkdirat',
      'unlinkat', 'renameat', 'fsync', 'fdatasync', 'sync_file_range'))
  foreach name : ['store', 'store_replay']
    test(name,
      executable('test_' + name, 'unit' / 'test_' + name + '.c',
        dependencies: [cmocka, relay_program, store_faults],
        build_by_default: false),
      timeout: 120)
  endforeach
  test('spool',
    executable('test_spool', 'unit' / 'test_spool.c',
      include_directories: includes,
      link_with: relay_client,
      dependencies: cmocka,
      build_by_default: false))
endif

if get_option('fuzz')
  subdir('fuzz')
endif
