drain = static_library('drain',
  'clock_map.c', 'codec.c', 'credentials.c', 'crew.c', 'drain.c', 'gaps.c', 'gate.c', 'journal.c',
  'mend.c', 'pass.c', 'plain.c', 'resume.c', 'schema.c', 'snapshot.c', 'source.c', 'sources.c',
  link_with: [ctf, shm], kwargs: internal)
