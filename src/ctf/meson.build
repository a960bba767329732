ctf = static_library('ctf', 'append.c', 'folder.c', 'metadata.c', 'packer.c',
  'reader.c', 'reader_find.c', 'reader_stream.c', 'reader_window.c',
  'repair.c', 'repair_metadata.c', 'repair_stream.c',
  'tsdl.c', 'tsdl_lexer.c', 'tsdl_types.c', 'tsdl_text.c', 'layout.c', 'decoder.c',
  'trace.c', link_with: base, kwargs: internal)
