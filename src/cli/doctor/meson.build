cli_sources += files('unbuilt.c')
