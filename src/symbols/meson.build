symbols_needs = [
  dependency('libdw', required: get_option('symbols'), include_type: 'system'),
  dependency('zlib', required: get_option('symbols')),
  cc.find_library('iberty', has_headers: 'libiberty/demangle.h', required: get_option('symbols'))]
has_symbols = symbols_needs[0].found() and symbols_needs[1].found() and symbols_needs[2].found()

symbols_machine = host_machine.cpu_family()
if symbols_machine not in ['aarch64', 'x86', 'x86_64']
  symbols_machine = 'other'
endif

symbols_sources = files('cfi.c', 'file.c', 'module.c', 'names.c', 'process.c', 'search.c',
  'source.c', 'unwind.c', 'machine_@0@.c'.format(symbols_machine))

symbols = static_library('symbols', has_symbols ? symbols_sources : files('absent.c'),
  link_with: base, dependencies: symbols_needs, kwargs: internal)
