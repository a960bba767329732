# systemd looks under lib/, whatever the libdir is.
unit_values = {'BINDIR': (get_option('prefix') / get_option('bindir')).replace('%', '%%')}

foreach program : has_relay ? ['furrowd', 'furrow-relay'] : ['furrowd']
  configure_file(input: program + '.service.in', output: '@BASENAME@', configuration: unit_values,
    install_dir: 'lib/systemd/system')
endforeach
foreach name : has_relay ? ['furrow', 'furrow-relay'] : ['furrow']
  install_data(name + '.sysusers', rename: name + '.conf', install_dir: 'lib/sysusers.d')
endforeach
subdir('user')
