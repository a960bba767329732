daemon_sources += files('apps.c', 'diagnosis.c', 'summary.c')
