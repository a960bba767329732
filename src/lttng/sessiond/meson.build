executable('lttng-sessiond', 'autoload.c', 'pid_file.c', 'sessiond.c',
  dependencies: daemon,
  install: true,
  install_dir: lttng_dir / 'bin')
