daemon_sources += files('triggers.c')
