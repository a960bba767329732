relay_client_sources += files('preamble.c', 'settings.c', 'spool.c')
if has_relay
  relay_client_sources += files('courier.c', 'sender.c', 'uplink.c')
endif
