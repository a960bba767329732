service = static_library('service', 'background.c', 'config_file.c', 'option_table.c',
  link_with: base, kwargs: internal)
