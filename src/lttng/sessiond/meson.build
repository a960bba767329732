install_symlink('lttng-sessiond', pointing_to: way_up + way_down + 'furrowd', install_dir: lttng_dir / 'bin')
