analysis_sources += files('chrome.c', 'export.c', 'folded.c', 'json.c', 'perfetto.c', 'rows.c',
  'text.c')
