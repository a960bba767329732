relay_client_sources += files()
