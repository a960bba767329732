rules = static_library('rules',
  'filter/explain.c', 'filter/lexer.c', 'filter/link.c', 'filter/parser.c', 'filter/run.c',
  'glob.c', 'level.c',
  link_with: base,
  kwargs: internal)
