install_headers('furrow.h')
install_subdir('furrow', install_dir: get_option('includedir'))
