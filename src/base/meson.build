base = static_library('base',
  'buffer.c', 'error.c', 'nearest.c', 'os.c', 'platform.c', 'rundir.c', 'units.c',
  kwargs: internal)
