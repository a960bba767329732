daemon_sources += files(
  'apps.c', 'diagnosis.c', 'elsewhere.c', 'empty.c', 'finding.c', 'loss.c', 'manifest.c',
  'summary.c', 'survey.c', 'unmatched.c')
