# The dynamic linker complains in each program that cannot load what LD_PRELOAD names. So on x86-64
# `furrow record` names furrow/platform/$PLATFORM/, where each program finds libraries of its kind.
# musl does not fill that name in, and silently passes over what it could not have run with.
if host_machine.cpu_family() != 'x86_64' or cc.sizeof('void *') != 8
  get_option('lib32').require(false, error_message: 'it is for x86-64')
  subdir_done()
endif

platforms = get_option('libdir') / 'furrow' / 'platform'
foreach platform : ['x86_64', 'haswell', 'xeon_phi']
  install_symlink('libfurrow-crash.so', pointing_to: '../../../libfurrow-crash.so.1',
    install_dir: platforms / platform)
  foreach name : preload_libraries.keys()
    install_symlink('libfurrow-' + name + '.so', pointing_to: '../../libfurrow-' + name + '.so',
      install_dir: platforms / platform)
  endforeach
endforeach

# A second build, of the libraries alone, with whichever compiler can link a 32-bit program.
lib32 = get_option('lib32').disable_auto_if(
  meson.is_cross_build() or get_option('b_sanitize') != 'none' or get_option('fuzz'))
cross_gcc = find_program('i686-linux-gnu-gcc', required: false)
compiler32 = []
if lib32.disabled()
elif cc.links('#include <errno.h>\nint main(void) { return errno; }', args: '-m32', name: '-m32')
  compiler32 = cc.cmd_array() + ['-m32']
elif cross_gcc.found() and run_command(cross_gcc, '-E', '-include', 'errno.h', '-xc', '/dev/null',
                                       check: false).returncode() == 0
  compiler32 = (cc.cmd_array()[0].endswith('ccache') ? ['ccache'] : []) + [cross_gcc.full_path()]
endif
lib32.require(compiler32 != [],
  error_message: 'it needs gcc-multilib, or gcc-i686-linux-gnu and libc6-dev-i386-cross')
summary('32-bit libraries', compiler32 != [], bool_yn: true)

if compiler32 == []
  # Neither the C library nor the compiler's own is needed to link this.
  custom_target('libempty32.so',
    output: 'libempty32.so',
    command: [cc.cmd_array(), '-m32', '-shared', '-nostdlib', '-Wl,-z,noexecstack', '-x', 'c',
              '/dev/null', '-o', '@OUTPUT@'],
    install: true,
    install_dir: platforms)
  foreach platform : ['i586', 'i686']
    install_symlink('libfurrow-crash.so', pointing_to: '../libempty32.so',
      install_dir: platforms / platform)
  endforeach
  subdir_done()
endif

configure_file(input: 'i386.ini.in', output: 'i386.ini',
  configuration: {'COMPILER': '\', \''.join(compiler32)})
options32 = ['--cross-file', meson.current_build_dir() / 'i386.ini', '-Dlibdir=lib32',
             '-Dtools=disabled']
foreach name : ['prefix', 'includedir', 'libexecdir', 'optimization', 'debug', 'strip']
  options32 += '-D@0@=@1@'.format(name, get_option(name))
endforeach

build32 = meson.project_build_root() / 'lib32'
custom_target('lib32',
  output: 'lib32.stamp',
  command: [find_program('build-lib32'), build32, meson.project_source_root(), options32],
  build_always_stale: true,
  build_by_default: true)
meson.add_install_script('install-lib32', build32, get_option('prefix'),
  get_option('prefix') / platforms)
