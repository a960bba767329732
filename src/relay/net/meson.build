relay_client_sources += files('url.c')
if has_relay
  relay_client_sources += files('dial.c', 'link.c', 'security.c')
endif
