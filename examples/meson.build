# With -finstrument-functions, `furrow record --functions` sees its calls.
executable('pipeline', 'pipeline.c', c_args: '-finstrument-functions',
  dependencies: [libfurrow_dep, dependency('threads')])
