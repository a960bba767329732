daemon_sources += files(
  'capture.c', 'command_trigger.c', 'feed.c', 'firing.c', 'listener.c', 'trigger.c', 'triggers.c',
  'watch.c')
