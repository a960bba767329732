daemon_sources += files('access.c', 'explain.c', 'listing.c', 'rules.c', 'wishes.c')
