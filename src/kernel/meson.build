kernel_needs = [
  dependency('libtracefs', required: get_option('kernel'), include_type: 'system'),
  dependency('libtraceevent', required: get_option('kernel'), include_type: 'system'),
  dependency('libelf', required: get_option('kernel')),
  dependency('threads')]
has_kernel = kernel_needs[0].found() and kernel_needs[1].found() and kernel_needs[2].found()

kernel_sources = []

kernel_sources += files( # The instance
  'instance.c', 'instance_choice.c', 'mount.c', 'pages.c', 'sweep.c')

kernel_sources += files('dialect.c', 'events.c', 'format.c', 'syscalls.c', 'translate.c',
  'translator.c')

kernel_sources += files('statedump.c', 'tasks.c', 'tasks_format.c', 'tasks_proc.c') # Tasks

kernel_sources += files('probe.c', 'probe_place.c') # Probes

kernel_sources += files('feed.c', 'feed_contexts.c', 'feed_plan.c', 'feed_pump.c', 'feed_ring.c')

kernel_sources += files('misfits.c')

kernel = static_library('kernel', has_kernel ? kernel_sources : files('absent.c'),
  link_with: [control, shm, rules], dependencies: [jansson, kernel_needs], kwargs: internal)
