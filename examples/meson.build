executable('pipeline', 'pipeline.c', dependencies: [libfurrow_dep, dependency('threads')])
