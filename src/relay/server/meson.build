# furrow-relay and lttng-relayd are both this code, each with a main() of its own.
relay_program = declare_dependency(
  link_with: static_library('relay_program',
    'listeners.c', 'log.c', 'main.c', 'server.c', 'settings.c', relay_server_sources,
    link_with: [relay_client, ctf, service],
    dependencies: relay_needs,
    kwargs: internal),
  include_directories: includes,
  dependencies: relay_needs)

furrow_relay = executable('furrow-relay', 'furrow-relay.c',
  dependencies: relay_program,
  install: true)
