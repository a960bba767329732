datadir = get_option('datadir')
if has_tools
  install_data('furrow.bash', rename: 'furrow', install_dir: datadir / 'bash-completion/completions')
  install_data('furrow.zsh', rename: '_furrow', install_dir: datadir / 'zsh/site-functions')
endif

cmake_values = {
  'VERSION': meson.project_version(),
  'INCLUDEDIR': get_option('prefix') / get_option('includedir'),
  'LIBDIR': get_option('prefix') / get_option('libdir'),
}
foreach name : ['furrow-config.cmake', 'furrow-config-version.cmake']
  configure_file(input: name + '.in', output: name, configuration: cmake_values,
    install_dir: get_option('libdir') / 'cmake/furrow')
endforeach

if has_tools
  subdir('man')
  subdir('systemd')
endif
