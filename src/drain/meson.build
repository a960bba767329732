drain = static_library('drain',
  'clock_map.c', 'codec.c', 'credentials.c', 'drain.c', 'gate.c', 'journal.c', 'mend.c', 'resume.c',
  'schema.c', 'snapshot.c', 'source.c', 'sources.c',
  link_with: [ctf, shm], kwargs: internal)
