# The second argument keeps struct dirent64 in musl 1.2.4 and later.
add_project_arguments('-include', meson.current_source_dir() / 'missing.h', '-D_LARGEFILE64_SOURCE',
  language: 'c')

# musl-gcc leaves out the index that call stacks are found through.
libc_link_arguments = ['-Wl,--eh-frame-hdr']
add_project_link_arguments(libc_link_arguments, language: 'c')

if not cc.has_header('linux/futex.h')
  kernel_headers = meson.current_build_dir() / 'kernel'
  linked = run_command('link-kernel-headers', kernel_headers, cc.cmd_array(), check: false)
  assert(linked.returncode() == 0, linked.stderr())
  add_project_arguments('-isystem', kernel_headers, language: 'c')
endif

libc_sources = files('missing.c')
