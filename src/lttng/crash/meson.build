executable('lttng-crash', 'main.c',
  include_directories: includes,
  link_with: analysis,
  install: true,
  install_dir: lttng_dir / 'bin')
