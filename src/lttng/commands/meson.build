executable('lttng',
  'lines.c', 'main.c', 'mi.c', 'mi_describe.c', 'mi_trigger.c', 'outcome.c', 'refusal.c', 'xml.c',
  include_directories: includes,
  dependencies: [jansson, libxml2],
  link_with: cli,
  install: true,
  install_dir: lttng_dir / 'bin')
