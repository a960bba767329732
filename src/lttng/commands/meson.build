install_symlink('lttng', pointing_to: way_up + way_down + 'furrow', install_dir: lttng_dir / 'bin')
