rules = static_library('rules', 'glob.c', 'level.c', link_with: base, kwargs: internal)
