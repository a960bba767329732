crash_helper_dir = get_option('libexecdir') / 'furrow'

subdir('linux')
subdir('helper')
subdir('platforms')
