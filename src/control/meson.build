control = static_library('control',
  'buffer_plan.c', 'client.c', 'location.c', 'network.c', 'rule_types.c', 'saved_kernel.c',
  'saved_list.c', 'saved_load.c', 'saved_names.c', 'saved_read.c', 'saved_schema.c',
  'saved_write.c', 'saved_xml.c', 'trackers.c',
  dependencies: [jansson, libxml2],
  link_with: [relay_client, shm, base],
  kwargs: internal)
