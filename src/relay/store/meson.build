# The shipper reads the records too, even in a build without the relay.
relay_record_sources = files('record.c', 'tree.c')
relay_server_sources += relay_record_sources
relay_server_sources += files('layout.c', 'session.c', 'store.c', 'stream.c', 'unsynced.c')
