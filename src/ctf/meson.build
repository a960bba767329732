ctf = static_library('ctf', 'folder.c', 'metadata.c', 'packer.c', 'trace.c', link_with: base, kwargs: internal)
