cli_sources += files('add_trigger.c', 'event_type.c', 'list_triggers.c', 'remove_trigger.c', 'watch.c')
