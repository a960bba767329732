relay_server_sources += files('layout.c', 'record.c', 'session.c', 'store.c', 'stream.c',
  'tree.c', 'unsynced.c')
