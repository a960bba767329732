shared_library('lttng-ctl',
  'ask.c', 'channel.c', 'context.c', 'errors.c', 'event.c', 'kernel.c', 'listing.c', 'session.c', 'snapshot.c',
  'tracing.c',
  include_directories: [includes, include_directories('include')],
  link_with: control,
  dependencies: jansson,
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'liblttng-ctl.map',
  link_depends: 'liblttng-ctl.map',
  soversion: '0',
  install: true,
  install_dir: lttng_dir / 'lib')

install_subdir('include', install_dir: lttng_dir)

configure_file(
  input: 'lttng-ctl.pc.in',
  output: 'lttng-ctl.pc',
  configuration: {
    'tree': (get_option('prefix') / lttng_dir).replace(' ', '\\ '),
    'version': meson.project_version(),
  },
  install_dir: lttng_dir / 'lib' / 'pkgconfig')
