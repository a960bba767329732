analysis = static_library('analysis', 'recover.c', link_with: drain, kwargs: internal)
