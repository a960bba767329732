fuzzer = declare_dependency(
  include_directories: includes,
  link_args: '-fsanitize=fuzzer',
  link_with: [drain, rules, control],
  dependencies: [jansson, libxml2])
harness = declare_dependency(link_whole: static_library('harness', 'fuzz.c', kwargs: internal))

# No input may open a port, or look into another run directory.
lone_daemon = declare_dependency(
  sources: 'lone_daemon.c',
  link_args: ['-Wl,--wrap=port_announce', '-Wl,--wrap=elsewhere_search'],
  dependencies: daemon)

targets = {
  'agent': [harness, lone_daemon],
  'catalogue': harness,
  'control': [harness, lone_daemon],
  'decoder': [harness, declare_dependency(link_with: analysis)],
  'elf': [harness, declare_dependency(sources: '../../src/cli/elf_file.c')],
  'filter_program': [harness, declare_dependency(sources: 'filter_trial.c')],
  'filter_text': [harness, declare_dependency(sources: 'filter_trial.c')],
  'journal': harness,
  'manifest': [harness, declare_dependency(sources: '../../src/daemon/diagnosis/manifest.c')],
  'reader': harness,
  'repair': declare_dependency(sources: 'repair_seed.c'),
  'ring': harness,
  'saved': harness,
  'state': harness,
}
if has_relay
  relay_peer = declare_dependency(
    sources: 'relay_peer.c',
    link_args: '-Wl,--wrap=link_write',
    dependencies: [harness, relay_program])
  targets += {
    'relay_sender': relay_peer,
    'relay_viewer': [relay_peer, declare_dependency(link_args: '-Wl,--wrap=link_read_some')],
    'url': [harness, relay_program],
  }
endif
if has_kernel
  targets += {'kernel_record': [harness, declare_dependency(link_with: kernel)]}
endif
fuzzers = []
foreach name, needs : targets
  fuzzers += executable('fuzz-' + name, name + '.c', dependencies: [fuzzer, needs])
endforeach
alias_target('fuzzers', fuzzers)
