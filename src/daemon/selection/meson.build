daemon_sources += files(
  'budget.c', 'command_channel.c', 'command_context.c', 'command_list_events.c', 'command_rule.c',
  'command_track.c', 'publish.c', 'rule.c', 'selection.c', 'settings.c')
