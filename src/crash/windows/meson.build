# All that is built for Windows.
crash_sources = files('../format.c', 'cause.c', 'install.c', 'json.c', 'modules.c', 'print.c',
  'stack.c', 'threads.c')
crash_options = {
  'include_directories': include_directories('../..', '../../../include'),
  'dependencies': cc.find_library('dbghelp'),
  'override_options': ['c_std=c11'],
  'install': true,
}

shared_library('furrow-crash', crash_sources, vs_module_defs: 'furrow-crash.def',
  kwargs: crash_options)
static_library('furrow-crash', crash_sources, kwargs: crash_options)

install_headers('../../../include/furrow/crash.h', subdir: 'furrow')
import('pkgconfig').generate(name: 'furrow-crash', description: 'Crash reports',
  libraries: ['-L${libdir}', '-lfurrow-crash'], libraries_private: '-ldbghelp')
