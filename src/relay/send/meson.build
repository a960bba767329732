relay_client_sources += files(
  'courier.c',
  'preamble.c',
  'sender.c',
  'settings.c',
  'spool.c',
  'uplink.c',
)
