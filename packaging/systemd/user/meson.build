configure_file(input: 'furrowd.service.in', output: '@BASENAME@', configuration: unit_values,
  install_dir: 'lib/systemd/user')
