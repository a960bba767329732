ship_dir = get_option('libexecdir') / 'furrow'
cli_sources += files('command.c')

# The way from bindir to ship_dir, so that an installation can be moved.
ship_from_bindir = get_option('prefix') / ship_dir
foreach part : (get_option('prefix') / get_option('bindir')).split('/')
  if part != ''
    ship_from_bindir = '../' + ship_from_bindir
  endif
endforeach
if not get_option('bindir').startswith('/') and not ship_dir.startswith('/')
  ship_from_bindir = ship_dir
  foreach part : get_option('bindir').split('/')
    ship_from_bindir = '..' / ship_from_bindir
  endforeach
endif
ship_arguments = [
  '-DHAS_SHIP=@0@'.format(libcurl.found().to_int()),
  '-DSHIP_DIR="@0@"'.format(get_option('prefix') / ship_dir),
  '-DSHIP_FROM_BINDIR="@0@"'.format(ship_from_bindir)]

# furrow-ship has a ship_run() of its own, so its linker does not take this one.
cli_sources += files('launch.c')
