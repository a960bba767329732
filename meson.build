project('furrow', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 0.63',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized', 'libdir=lib'])

oldest_linux = '5.14'
oldest_glibc = '2.34'

cc = meson.get_compiler('c')
if host_machine.system() == 'windows'
  subdir('src/crash/windows')
  subdir_done()
elif host_machine.system() != 'linux'
  error('furrow runs on Linux only, and its crash library on Windows too')
endif

# musl defines no macro that names it, so it is what is not glibc.
glibc = '.'.join(cc.get_define('__GLIBC__', prefix: '#include <features.h>'),
                 cc.get_define('__GLIBC_MINOR__', prefix: '#include <features.h>'))
libc = glibc == '.' ? 'musl' : 'glibc'
if libc == 'glibc' and glibc.version_compare('<' + oldest_glibc)
  error('this C library (glibc @0@) is too old: furrow needs glibc @1@ or later'.format(
    glibc, oldest_glibc))
endif

add_project_arguments('-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64', language: 'c')
if cc.sizeof('void *') == 4
  add_project_arguments('-D_TIME_BITS=64', language: 'c')
endif
is_i386 = cc.get_define('__i386__') != ''
if is_i386
  # Atomics and filters stay off the x87, and callers may align the stack to 4 bytes only.
  add_project_arguments('-msse2', '-mfpmath=sse', '-mstackrealign', language: 'c')
endif
if libc == 'musl'
  subdir('src/base/musl')
else
  libc_link_arguments = []
  libc_sources = []
endif

config = configuration_data()
config.set_quoted('FURROW_VERSION', meson.project_version())
config.set_quoted('OLDEST_LINUX', oldest_linux)
config.set_quoted('OLDEST_GLIBC', oldest_glibc)
config.set_quoted('BINDIR', get_option('prefix') / get_option('bindir'))
config.set_quoted('LIBDIR', get_option('prefix') / get_option('libdir'))
configure_file(output: 'config.h', configuration: config)

pkgconfig = import('pkgconfig')

# A port is built for the sake of its programs, which the machine's own daemon traces. So there the
# tools are optional, while an ordinary build that lacks a library must stop and name it.
is_port = meson.is_cross_build() or libc != 'glibc' or cc.sizeof('void *') != 8
tools = get_option('tools').disable_auto_if(libc != 'glibc')
if tools.enabled() and libc != 'glibc'
  error('the tools need glibc: build them with it, and the libraries for musl with -Dtools=disabled')
endif
needed = tools.auto() and not is_port ? true : tools
jansson = dependency('jansson', version: '>= 2.14', required: needed)
libuv = dependency('libuv', required: needed)
libxml2 = dependency('libxml-2.0', include_type: 'system', required: needed)
has_tools = jansson.found() and libuv.found() and libxml2.found()
if has_tools and is_port and tools.auto()
  # With CC or CFLAGS in place of a cross file, pkg-config answers for the wrong machine.
  has_tools = cc.has_function('json_object', dependencies: [jansson, libuv, libxml2])
endif
if get_option('tools').auto() and not has_tools
  message('Building the libraries only: the daemon and the commands need glibc, jansson, libuv and',
          'libxml2 for this machine. Those of an ordinary build trace the programs made with it.')
endif
summary('Daemon and commands', has_tools, bool_yn: true)

includes = include_directories('.', 'include', 'src')
internal = {'include_directories': includes, 'gnu_symbol_visibility': 'hidden', 'pic': true}

subdir('include')
subdir('src/base')
subdir('src/shm')
subdir('src/rules')
subdir('src/tracer')
subdir('src/preload')
if has_tools
  subdir('src/service')
  subdir('src/ctf')
  subdir('src/relay')
  subdir('src/control')
  subdir('src/kernel')
  subdir('src/drain')
  subdir('src/symbols')
  subdir('src/analysis')
  subdir('src/daemon')
  subdir('src/cli')
endif
subdir('src/crash')
subdir('src/lttng')
subdir('packaging')
if has_tools
  subdir('packaging/platforms')
  subdir('examples')
  subdir('tests')
endif
