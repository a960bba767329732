cli_sources += files('folder.c', 'private_daemon.c', 'record.c', 'supervise.c')
