analysis_sources += files('allocations.c', 'findings.c', 'histogram.c', 'loss.c', 'report.c',
  'table.c', 'timings.c')
