cli_sources += files('command.c', 'text.c')
