sources += files(
  'debug_file.c',
  'demangle.c',
  'file.c',
  'frame_index.c',
  'functions.c',
  'go_table.c',
)
libraries += dependency('zlib', static: link_static)
if get_option('analysis')
  sources += files(
    'debug_info.c',
    'debug_package.c',
    'debug_sections.c',
    'exidx.c',
    'image.c',
    'isa.c',
    'sframe.c',
    'stubs.c',
    'symbols.c',
    'symtab.c',
  )
  libraries += dependency('libdw', static: link_static)
  libraries += dependency('libdeflate', static: link_static)
  libraries += cc.find_library('iberty')
  libraries += dependency('liblzma', static: link_static)
endif
