libcurl = dependency('libcurl', version: '>= 7.68', required: get_option('ship'))
if not libcurl.found()
  subdir_done()
endif

ship_sources = files(
  'batch.c',
  'client.c',
  'ledger.c',
  'shipper.c',
  'rows.c',
  'schema.c',
  'credentials.c',
  'chunks.c',
  'follow.c',
)

ship = static_library('ship', ship_sources, relay_record_sources,
  link_with: analysis, dependencies: [jansson, libcurl, dependency('threads')], kwargs: internal)
