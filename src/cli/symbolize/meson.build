cli_sources += files('json.c', 'resolver.c', 'symbolize.c', 'text.c', '../../crash/format.c')
