cli_sources += files('add_trigger.c', 'list_triggers.c', 'remove_trigger.c', 'watch.c')
