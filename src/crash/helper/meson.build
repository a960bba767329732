if not has_symbols or symbols_machine == 'other'
  subdir_done()
endif

# The C library has no table of system calls, but a macro for each.
crash_syscalls = []
foreach line : run_command(cc.cmd_array(), '-E', '-dM', '-include', 'sys/syscall.h', '-xc',
                           '/dev/null', check: true).stdout().split('\n')
  if line.startswith('#define SYS_')
    crash_syscalls += 'CALL(@0@)'.format(line.split()[1].substring(4))
  endif
endforeach
configure_file(output: 'syscall_names.h',
  configuration: {'SYSCALL_NAMES': ' '.join(crash_syscalls)})

executable('furrow-crash-helper',
  'cause.c', 'events.c', 'json.c', 'main.c', 'output.c', 'program.c', 'registers.c', 'stack.c',
  'stand_in.c', 'threads.c', '../format.c', '../signals.c',
  include_directories: includes,
  link_with: [analysis, ctf, symbols, tracer, shm, rules, base],
  dependencies: jansson,
  install: true,
  install_dir: crash_helper_dir)
