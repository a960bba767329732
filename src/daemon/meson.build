daemon_sources = files(
  'adopt.c', 'command_output.c', 'command_session.c', 'command_snapshot.c', 'commands.c',
  'daemon.c', 'fault_guard.c', 'kernel_feeds.c', 'loop.c', 'main.c', 'options.c', 'recorder.c',
  'recording.c', 'recording_setup.c', 'reply.c', 'request.c', 'rotation.c', 'server.c',
  'session.c', 'store.c', 'crashes.c')
subdir('diagnosis')
subdir('kernel')
subdir('network')
subdir('selection')
subdir('tail')
subdir('triggers')

# furrowd and lttng-sessiond are both this code, each with a main() of its own.
# It is linked whole, since a weak reference alone does not draw a member out of an archive.
daemon_needs = [jansson, libuv, dependency('threads')]
daemon = declare_dependency(
  link_whole: static_library('daemon', daemon_sources,
    link_with: [drain, kernel, rules, control, relay_client, service],
    dependencies: daemon_needs,
    kwargs: internal),
  include_directories: includes,
  dependencies: daemon_needs)

furrowd = executable('furrowd', 'furrowd.c', dependencies: daemon, install: true)
