# meson setup build --pkg-config-path=PREFIX/lib/pkgconfig && meson compile -C build
project('hello', 'c')

executable('hello', '../hello.c', dependencies: [dependency('furrow'), dependency('furrow-crash')])
