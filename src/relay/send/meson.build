relay_client_sources += files('courier.c', 'sender.c', 'settings.c', 'spool.c', 'uplink.c')
