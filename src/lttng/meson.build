# LTTng's names live in a tree of their own, so that they never clash with a real LTTng.
lttng_dir = get_option('libdir') / 'furrow' / 'lttng'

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

subdir('abi')
subdir('source')
if has_tools
  subdir('commands')
  subdir('ctl')
  subdir('sessiond')
  subdir('relayd')
  subdir('agents')
  subdir('crash')
endif
