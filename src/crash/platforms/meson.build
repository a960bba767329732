# The dynamic linker complains in each program that cannot load what LD_PRELOAD names. So on x86-64
# `furrow record` names furrow/crash/$PLATFORM/, where 32-bit programs find an empty library.
# Neither the C library nor the compiler's own is needed to link that.
if has_tools and host_machine.cpu_family() == 'x86_64' and cc.sizeof('void *') == 8
  platforms = get_option('libdir') / 'furrow' / 'crash'
  custom_target('libempty32.so',
    output: 'libempty32.so',
    command: [cc.cmd_array(), '-m32', '-shared', '-nostdlib', '-Wl,-z,noexecstack', '-x', 'c',
              '/dev/null', '-o', '@OUTPUT@'],
    install: true,
    install_dir: platforms)
  foreach target, names : {
    '../../../libfurrow-crash.so.1': ['x86_64', 'haswell', 'xeon_phi'],
    '../libempty32.so': ['i586', 'i686'],
  }
    foreach name : names
      install_symlink('libfurrow-crash.so', pointing_to: target, install_dir: platforms / name)
    endforeach
  endforeach
endif
