cli_sources += files('executable.c', 'folder.c', 'held.c', 'helpers.c', 'private_daemon.c',
  'record.c', 'session.c', 'supervise.c')
