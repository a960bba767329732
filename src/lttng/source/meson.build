install_subdir('../include', install_dir: lttng_dir)

configure_file(
  input: 'lttng-ust.pc.in',
  output: 'lttng-ust.pc',
  configuration: {
    'libdir': (get_option('prefix') / get_option('libdir')).replace(' ', '\\ '),
    'includedir': (get_option('prefix') / get_option('includedir')).replace(' ', '\\ '),
    'rpath': get_option('prefix') == '/usr' ? '' : '-Wl,-rpath,${libdir}',
    'version': meson.project_version(),
  },
  install_dir: lttng_dir / 'lib' / 'pkgconfig')
