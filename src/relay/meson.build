# What a daemon needs in order to send, and what only the relay needs.
relay_client_sources = files('change.c', 'wire.c')
relay_server_sources = []
relay_needs = [
  dependency('openssl', version: '>= 3.0', required: get_option('relay')),
  dependency('libzstd', required: get_option('relay')),
  jansson,
  dependency('threads')]
has_relay = not get_option('relay').disabled() and relay_needs[0].found() and relay_needs[1].found()

subdir('net')
subdir('send')
subdir('receive')
subdir('store')
subdir('live')

relay_client = static_library('relay_client', relay_client_sources,
  link_with: base, dependencies: relay_needs, kwargs: internal)

if has_relay
  subdir('server')
endif
