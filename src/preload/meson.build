# Optimised and without sanitizers in every build: dlopen() depends on a tail call, and malloc() is
# called before a sanitizer is ready.
preload_libraries = {}
preload_hidden = []
if libc == 'musl'
  preload_hidden = ['-Wl,--version-script=' + meson.current_source_dir() / 'musl.map']
endif
foreach name, sources : {
  'dl': ['dl.c', 'libraries.c', '../tracer/statedump_elf.c', '../tracer/statedump_maps.c'],
  'functions': ['functions.c'],
  'functions-fast': ['functions_fast.c'],
  'locks': ['locks.c'],
  'malloc': ['malloc.c', 'moving.c'],
}
  preload_libraries += {name: shared_library('furrow-' + name, 'helper.c', sources, libc_sources,
    c_args: ['-fno-builtin-malloc', '-fno-builtin-free', '-foptimize-sibling-calls',
             '-U_TIME_BITS'],
    override_options: ['optimization=2', 'b_sanitize=none', 'b_coverage=false', 'b_lto=false'],
    link_with: libfurrow,
    link_args: ['-Wl,-z,nodelete', '-Wl,-z,now', preload_hidden],
    install: true,
    install_dir: get_option('libdir') / 'furrow',
    # The second is for their LTTng names, which are links in furrow/lttng/lib, and the last two
    # for the links in furrow/platform.
    install_rpath: '$ORIGIN/..:$ORIGIN/../../..:$ORIGIN',
    include_directories: includes,
    gnu_symbol_visibility: 'hidden')}
endforeach
