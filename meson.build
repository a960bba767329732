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
glibc = '.'.join(cc.get_define('__GLIBC__', prefix: '#include <features.h>'),
                 cc.get_define('__GLIBC_MINOR__', prefix: '#include <features.h>'))
if glibc == '.' or glibc.version_compare('<' + oldest_glibc)
  error('this C library (glibc @0@) is too old: furrow needs glibc @1@ or later'.format(
    glibc == '.' ? 'not found' : glibc, oldest_glibc))
endif

add_project_arguments('-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64', language: 'c')

config = configuration_data()
config.set_quoted('FURROW_VERSION', meson.project_version())
config.set_quoted('OLDEST_LINUX', oldest_linux)
config.set_quoted('OLDEST_GLIBC', oldest_glibc)
config.set_quoted('BINDIR', get_option('prefix') / get_option('bindir'))
config.set_quoted('LIBDIR', get_option('prefix') / get_option('libdir'))
configure_file(output: 'config.h', configuration: config)

pkgconfig = import('pkgconfig')
jansson = dependency('jansson', version: '>= 2.14')
libuv = dependency('libuv')
libxml2 = dependency('libxml-2.0', include_type: 'system')

includes = include_directories('.', 'include', 'src')
internal = {'include_directories': includes, 'gnu_symbol_visibility': 'hidden', 'pic': true}

subdir('include')
subdir('src/base')
subdir('src/service')
subdir('src/shm')
subdir('src/rules')
subdir('src/tracer')
subdir('src/preload')
subdir('src/ctf')
subdir('src/relay')
subdir('src/control')
subdir('src/kernel')
subdir('src/drain')
subdir('src/symbols')
subdir('src/analysis')
subdir('src/daemon')
subdir('src/crash')
subdir('src/cli')
subdir('src/lttng')
subdir('packaging')
subdir('examples')
subdir('tests')
