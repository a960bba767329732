# What the unit tests share with the daemon.
recording = static_library('recording',
  'clock_map.c', 'codec.c', 'credentials.c', 'drain.c', 'gate.c', 'recording.c', 'rotation.c',
  'schema.c', 'snapshot.c', 'source.c', 'sources.c',
  link_with: [ctf, shm], kwargs: internal)

daemon_sources = files(
  'command_output.c', 'command_session.c', 'command_snapshot.c', 'commands.c', 'daemon.c',
  'fault_guard.c', 'loop.c', 'main.c', 'options.c', 'recorder.c', 'reply.c', 'request.c',
  'server.c', 'session.c')
subdir('diagnosis')
subdir('selection')
subdir('triggers')

furrowd = executable('furrowd', daemon_sources,
  include_directories: includes,
  link_with: [recording, rules, control],
  dependencies: [jansson, libuv, dependency('threads')],
  install: true)
