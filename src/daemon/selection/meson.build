daemon_sources += files(
  'budget.c', 'command_channel.c', 'command_context.c', 'command_list_events.c', 'command_rule.c',
  'command_track.c', 'domain.c', 'publish.c', 'rule.c', 'selection.c', 'settings.c')

# What defines the domain_provider of domain.h.
foreach name : ['domains.c', 'listing.c', 'peer.c', 'port.c', 'service.c']
  daemon_sources += files('../../lttng/agents' / name)
endforeach
