# Unwinding needs glibc 2.35, for the one way to find an object without a lock.
can_unwind = (is_i386 or (host_machine.cpu_family() in ['aarch64', 'x86_64'] and
                          host_machine.endian() == 'little' and cc.sizeof('void *') == 8))
if libc == 'glibc' and glibc.version_compare('<2.35')
  can_unwind = false
endif
callstack = can_unwind ? ['callstack.c', 'frame_rules.c'] : ['callstack_none.c']

tracer = static_library('tracer',
  'blocking.c', 'company.c', 'contexts.c', 'counters.c', 'crash.c', 'daemons.c', 'emit.c',
  'follower.c', 'garbage.c', 'heap.c', 'log.c', 'manifest.c', 'pool.c', 'presence.c', 'recent.c',
  'registry.c', 'room.c', 'route.c', 'screen.c', 'selector.c', 'sink.c', 'spare.c',
  'statedump.c', 'statedump_elf.c', 'statedump_maps.c', 'targets.c', 'thread.c', callstack,
  c_args: ['-fno-semantic-interposition', '-fno-stack-protector', '-fasynchronous-unwind-tables'],
  override_options: ['b_lto=false'],
  kwargs: internal)
parts = [shm, rules, base]

# The library's thread and the kernel's rseq pointer both refer to its code, so it never unloads.
# Binding now keeps the dynamic linker out of a first event, which may come in a signal handler.
symbols = meson.current_source_dir() / 'libfurrow.map'
libfurrow = shared_library('furrow',
  link_whole: tracer,
  link_with: parts,
  link_args: ['-Wl,--version-script=' + symbols, '-Wl,-z,nodelete', '-Wl,-z,now'],
  link_depends: symbols,
  version: '1.0.0',
  install: true)

custom_target('libfurrow.a',
  input: [tracer] + parts,
  output: 'libfurrow.a',
  command: [find_program('make-archive'), find_program('objcopy'), find_program('ar'),
            '@OUTPUT@', '@INPUT0@', '@INPUT1@', '@INPUT2@', '@INPUT3@', cc.cmd_array()],
  install: true,
  install_dir: get_option('libdir'))

libfurrow_dep = declare_dependency(link_with: libfurrow, include_directories: includes)

pkgconfig.generate(
  name: 'furrow',
  description: 'Low-cost tracing for C and C++',
  libraries: ['-L${libdir}', '-lfurrow'] + libc_link_arguments +
             (get_option('prefix') == '/usr' ? [] : ['-Wl,-rpath,${libdir}']),
  libraries_private: ['-Wl,-z,nodelete'])
