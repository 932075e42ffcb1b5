sources += files(
  'catalog.c',
  'decode.c',
  'decode_sample.c',
  'features.c',
  'header.c',
  'info.c',
  'input.c',
  'notes.c',
  'order.c',
  'reader.c',
  'stream.c',
)
libraries += dependency('libzstd', static: link_static)
