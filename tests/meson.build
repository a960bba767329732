cmocka = dependency('cmocka', required: false, disabler: true)

foreach name : ['class', 'clock_map', 'filter', 'glob', 'packer']
  test(name,
    executable('test_' + name, 'unit' / 'test_' + name + '.c',
      include_directories: includes,
      link_with: [drain, rules],
      dependencies: cmocka,
      build_by_default: false),
    timeout: 120)
endforeach

if get_option('fuzz')
  subdir('fuzz')
endif
