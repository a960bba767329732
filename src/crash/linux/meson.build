helper_from_libdir = crash_helper_dir
foreach level : get_option('libdir').split('/')
  helper_from_libdir = '..' / helper_from_libdir
endforeach
unwinder = []
foreach source : callstack
  unwinder += '../../tracer' / source
endforeach

# Without sanitizers in every build, since it is preloaded into programs that have none. No call
# goes through the dynamic linker, whose lazy binding needs more stack than a handler may have.
uninstrumented = ['optimization=2', 'b_sanitize=none', 'b_coverage=false', 'b_lto=false']
crash_handler = static_library('crash-handler',
  'addresses.c', 'earlier.c', 'handler.c', 'module.c', 'report.c', 'settings.c', 'spawn.c',
  'stacks.c', 'turn.c', '../signals.c', '../format.c', '../tracing.c', unwinder, libc_sources,
  c_args: ['-fno-plt', '-fasynchronous-unwind-tables',
           '-DHELPER_DIR="@0@"'.format(get_option('prefix') / crash_helper_dir),
           '-DHELPER_FROM_LIBDIR="@0@"'.format(helper_from_libdir)],
  override_options: uninstrumented,
  kwargs: internal)

crash_versions = meson.current_source_dir() / 'libfurrow-crash.map'
libfurrow_crash = shared_library('furrow-crash', 'sanitizer.c',
  link_whole: crash_handler,
  link_args: ['-Wl,-z,nodelete', '-Wl,-z,now', '-Wl,--version-script=' + crash_versions],
  link_depends: crash_versions,
  override_options: uninstrumented,
  version: '1.0.0',
  install: true)

custom_target('libfurrow-crash.a',
  input: crash_handler,
  output: 'libfurrow-crash.a',
  command: [find_program('make-archive'), find_program('objcopy'), find_program('ar'),
            '@OUTPUT@', '@INPUT@', cc.cmd_array()],
  install: true,
  install_dir: get_option('libdir'))

pkgconfig.generate(
  name: 'furrow-crash',
  description: 'Stack traces for programs that crash',
  libraries: ['-L${libdir}', '-lfurrow-crash'] + libc_link_arguments +
             (get_option('prefix') == '/usr' ? [] : ['-Wl,-rpath,${libdir}']),
  libraries_private: ['-Wl,-z,nodelete'])
