crash_helper_dir = get_option('libexecdir') / 'furrow'

subdir('linux')
if has_tools
  subdir('helper')
endif
