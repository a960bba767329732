ctf = static_library('ctf', 'metadata.c', 'packer.c', 'trace.c', link_with: base, kwargs: internal)
