analysis_sources += files('data.c', 'html.c', 'timeline.c')
analysis_sources += custom_target('html-template',
  input: 'page/page.html', output: 'template.c', capture: true,
  depend_files: files('page/style.css', 'page/common.js', 'page/tables.js', 'page/flame.js',
    'page/tracks.js', 'page/timeline.js', 'page/main.js'),
  command: [find_program('embed.sh'), '@INPUT@'])
