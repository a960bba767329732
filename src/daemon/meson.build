daemon_sources = files(
  'adopt.c', 'command_output.c', 'command_session.c', 'command_snapshot.c', 'commands.c',
  'daemon.c', 'fault_guard.c', 'loop.c', 'main.c', 'options.c', 'recorder.c', 'recording.c',
  'reply.c', 'request.c', 'rotation.c', 'server.c', 'session.c', 'store.c')
subdir('diagnosis')
subdir('selection')
subdir('triggers')

furrowd = executable('furrowd', daemon_sources,
  include_directories: includes,
  link_with: [drain, rules, control],
  dependencies: [jansson, libuv, dependency('threads')],
  install: true)
