analysis_sources += files('activity.c', 'classes.c', 'images.c', 'names.c', 'overhead.c',
  'slices.c', 'table.c', 'threads.c', 'tree.c')
