cli_sources += files('load.c', 'save.c')
