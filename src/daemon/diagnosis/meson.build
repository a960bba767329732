daemon_sources += files(
  'apps.c', 'diagnosis.c', 'finding.c', 'manifest.c', 'summary.c', 'survey.c', 'unmatched.c')
