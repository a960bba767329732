ust_dir = lttng_dir / 'lib'

# None unloads: call sites keep pointers into them. Binding now keeps the dynamic linker out of a
# first event. No symbol is bound locally, since programs have copies of the variables. The suffix
# stands in for a soversion, which would install the link-time names too.
ust_library = {
  'name_suffix': 'so.1',
  'c_args': ['-fno-plt', '-fno-stack-protector'],
  'link_args': ['-Wl,-z,nodelete', '-Wl,-z,now'],
  'override_options': ['b_lto=false'],
  'include_directories': includes,
  'gnu_symbol_visibility': 'hidden',
  'install': true,
  'install_dir': ust_dir,
  'install_rpath': '$ORIGIN:$ORIGIN/../../..',
}

ust_common = shared_library('lttng-ust-common',
  'clock.c', 'common.c', 'readers.c', '../../tracer/pool.c',
  link_with: base,
  kwargs: ust_library)
ust_tracepoint = shared_library('lttng-ust-tracepoint', 'sites.c', '../../tracer/heap.c',
  link_with: ust_common,
  kwargs: ust_library)
shared_library('lttng-ust',
  'capture.c', 'describe.c', 'messages.c', 'process.c', 'providers.c', 'scratch.c',
  '../source/tracef.c',
  link_with: [ust_common, ust_tracepoint, libfurrow],
  kwargs: ust_library)

foreach name : ['fd', 'fork']
  shared_library('lttng-ust-' + name, 'needless.c',
    soversion: '1',
    override_options: ['b_sanitize=none', 'b_coverage=false'],
    install: true,
    install_dir: ust_dir)
endforeach

foreach theirs, ours : {
  'cyg-profile': 'functions',
  'cyg-profile-fast': 'functions-fast',
  'dl': 'dl',
  'libc-wrapper': 'malloc',
  'pthread-wrapper': 'locks',
}
  foreach suffix : ['.so', '.so.1']
    install_symlink('liblttng-ust-' + theirs + suffix,
      pointing_to: '../../libfurrow-' + ours + '.so',
      install_dir: ust_dir)
  endforeach
endforeach
