relay_server_sources += files()
