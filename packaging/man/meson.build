lowdown = find_program('lowdown', required: false, native: true)
if not lowdown.found()
  message('No manual pages will be installed: they need lowdown.')
  subdir_done()
endif

manual_programs = [furrow, furrowd]
if has_relay
  manual_programs += furrow_relay
endif
if meson.is_cross_build()
  message('The manual pages will lack the commands and options, which come from running --help.')
  manual_programs = []
endif

custom_target('manual',
  output: ['man1', 'man3', 'man7', 'man8'],
  depfile: 'manual.d',
  command: [find_program('make_pages.py'), lowdown, meson.project_version(),
            meson.project_source_root() / 'docs', '@DEPFILE@', '@OUTDIR@', manual_programs],
  install: true,
  install_tag: 'man',
  install_dir: get_option('mandir'))
