base = static_library('base',
  'buffer.c', 'error.c', 'nearest.c', 'os.c', 'rundir.c', 'units.c', libc_sources,
  has_tools ? 'platform.c' : [],
  kwargs: internal)
