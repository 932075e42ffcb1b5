sources += files(
  'backlog.c',
  'calls.c',
  'catalog.c',
  'commands.c',
  'compress.c',
  'decode.c',
  'decode_sample.c',
  'destination.c',
  'encode.c',
  'features.c',
  'info.c',
  'input.c',
  'kept.c',
  'machine.c',
  'notes.c',
  'preamble.c',
  'swap.c',
  'tracing.c',
  'user_stack.c',
  'writer.c',
)
libraries += dependency('libzstd', static: link_static)
subdir('read')
