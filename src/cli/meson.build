cli_sources = files(
  'call.c', 'command.c', 'daemon.c', 'main.c', 'options.c', 'paths.c', 'process.c',
  'summary.c', 'terminal.c', 'usage.c',
  'commands/add_context.c',
  'commands/create.c',
  'commands/destroy.c',
  'commands/enable_channel.c',
  'commands/enable_event.c',
  'commands/help.c',
  'commands/list.c',
  'commands/snapshot.c',
  'commands/start.c',
  'commands/status.c',
  'commands/stop.c',
  'commands/version.c',
  'commands/view.c')
subdir('doctor')
subdir('record')
subdir('saved')
subdir('triggers')

furrow = executable('furrow', cli_sources,
  include_directories: includes,
  dependencies: [jansson, libxml2],
  link_with: [control, shm, rules, base],
  install: true)
