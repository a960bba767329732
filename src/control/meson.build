control = static_library('control',
  'client.c',
  dependencies: jansson,
  link_with: base,
  kwargs: internal)
