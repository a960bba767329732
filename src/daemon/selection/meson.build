daemon_sources += files(
  'budget.c', 'command_channel.c', 'command_rule.c', 'publish.c', 'selection.c')
