analysis = static_library('analysis', 'print.c', 'print_value.c', 'recover.c',
  link_with: drain, kwargs: internal)
