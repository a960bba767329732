daemon_sources += files('command_tail.c', 'tail.c', 'tap.c')
