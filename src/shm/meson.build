shm = static_library('shm',
  'catalogue.c', 'class_decode.c', 'class_encode.c', 'context.c', 'fixed_layout.c',
  'process_file.c', 'ring.c', 'ring_file.c', 'state.c',
  link_with: base, kwargs: internal)
