cli_sources = files(
  'call.c', 'command.c', 'daemon.c', 'destination.c', 'document.c', 'domain.c', 'options.c',
  'kernel_rule.c', 'local_relay.c', 'paths.c', 'process.c', 'summary.c', 'terminal.c', 'usage.c',
  'elf_file.c', 'moment.c', 'reading.c',
  'commands/add_context.c',
  'commands/clear.c',
  'commands/create.c',
  'commands/destroy.c',
  'commands/disable_channel.c',
  'commands/disable_event.c',
  'commands/enable_channel.c',
  'commands/enable_event.c',
  'commands/export.c', 'replacement.c',
  'commands/help.c',
  'commands/list.c',
  'commands/lttng_env.c',
  'commands/recover.c',
  'commands/repair.c',
  'commands/regenerate.c',
  'commands/rotate.c',
  'commands/rotation.c',
  'commands/set_session.c',
  'commands/snapshot.c',
  'commands/start.c',
  'commands/status.c',
  'commands/stop.c',
  'commands/track.c',
  'commands/version.c')
subdir('doctor')
subdir('record')
subdir('report')
subdir('saved')
subdir('ship')
subdir('symbolize')
subdir('tail')
subdir('triggers')
subdir('view')

cli = static_library('cli', cli_sources,
  c_args: ['-DPREFIX="@0@"'.format(get_option('prefix')),
           '-DINCLUDEDIR="@0@"'.format(get_option('prefix') / get_option('includedir')),
           ship_arguments],
  include_directories: includes,
  dependencies: [jansson, libxml2],
  link_with: [analysis, control, kernel, symbols, shm, rules, base])

furrow = executable('furrow', 'main.c',
  include_directories: includes,
  dependencies: [jansson, libxml2],
  link_with: cli,
  install: true)

if libcurl.found()
  executable('furrow-ship', 'main.c', 'ship/run.c',
    include_directories: includes,
    dependencies: [jansson, libxml2, libcurl],
    link_with: [cli, ship],
    install: true,
    install_dir: ship_dir)
endif
