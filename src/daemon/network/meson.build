daemon_sources += files(
  'beacon.c', 'claims.c', 'destination.c', 'network.c', 'outlet.c',
  has_relay ? 'with_relay.c' : 'without_relay.c')
