if has_relay
  executable('lttng-relayd', 'relayd.c',
    dependencies: relay_program,
    install: true,
    install_dir: lttng_dir / 'bin')
endif
