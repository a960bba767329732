relay_server_sources += files('inbox.c', 'receiver.c')
