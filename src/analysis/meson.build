analysis_sources = files('fields.c', 'print.c', 'print_value.c', 'recover.c', 'sieve.c')
subdir('activity')
subdir('report')
subdir('html')
subdir('export')

analysis = static_library('analysis', analysis_sources,
  link_with: [drain, rules, symbols], dependencies: jansson, kwargs: internal)

subdir('ship')
