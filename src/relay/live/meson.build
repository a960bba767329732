relay_server_sources += files('cursor.c', 'live.c', 'mirror.c', 'scan.c', 'serve.c', 'session.c')
