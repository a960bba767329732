rules = static_library('rules', 'glob.c', link_with: base, kwargs: internal)
