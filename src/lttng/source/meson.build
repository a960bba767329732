install_subdir('../include', install_dir: lttng_dir)

# A build system that finds only this tree must get furrow's headers with it.
foreach name : ['abi.h', 'fields.h', 'macros.h', 'module.h']
  install_data(meson.project_source_root() / 'include' / 'furrow' / name,
    install_dir: lttng_dir / 'include' / 'furrow')
endforeach

install_data('gen_tp.py', rename: 'lttng-gen-tp', install_dir: lttng_dir / 'bin',
  install_mode: 'rwxr-xr-x')

lttng_versions = meson.current_source_dir() / 'libfurrow-lttng.map'

# Callers keep pointers into it after their last provider has gone, so it never unloads.
both_libraries('furrow-lttng', 'gate.c', 'linker.c', 'messages.c', 'tracef.c',
  include_directories: [includes, include_directories('../include')],
  gnu_symbol_visibility: 'hidden',
  override_options: ['b_lto=false'],
  link_with: libfurrow,
  link_args: ['-Wl,--version-script=' + lttng_versions, '-Wl,-z,nodelete', '-Wl,-z,now'],
  link_depends: lttng_versions,
  install_rpath: '$ORIGIN',
  version: '1.0.0',
  install: true)

foreach name : ['liblttng-ust.so', 'liblttng-ust-common.so']
  configure_file(
    input: 'link-name.in',
    output: name,
    configuration: {'libdir': get_option('prefix') / get_option('libdir')},
    install_dir: lttng_dir / 'lib')
endforeach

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
