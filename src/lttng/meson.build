# LTTng's names live in a tree of their own, so that they never clash with a real LTTng.
lttng_dir = get_option('libdir') / 'furrow' / 'lttng'

install_subdir('include', install_dir: lttng_dir)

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

# The links are relative, so that they hold under DESTDIR: up to the common ancestor, then down.
ancestor = get_option('prefix') / lttng_dir / 'bin'
programs_dir = get_option('prefix') / get_option('bindir') / ''
way_up = ''
foreach step : ancestor.split('/')
  if not programs_dir.startswith(ancestor / '')
    ancestor = import('fs').parent(ancestor)
    way_up += '../'
  endif
endforeach
way_down = ('^' + programs_dir).replace('^' + ancestor / '', '')

foreach name, program : {'lttng': 'furrow', 'lttng-sessiond': 'furrowd'}
  install_symlink(name, pointing_to: way_up + way_down + program, install_dir: lttng_dir / 'bin')
endforeach
