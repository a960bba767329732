cli_sources += files('lines.c', 'loss.c', 'pager.c', 'view.c')
