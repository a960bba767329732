cli_sources += files('merge.c', 'tail.c')
