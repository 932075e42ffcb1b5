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
  'run.c',
  'run_matcher.c',
  'swap.c',
  'tracing.c',
  'user_stack.c',
  'writer.c',
)
# Its interface for a search of one's own is for static linking only.
libraries += dependency('libzstd', version: '>= 1.5.4', static: true)
subdir('read')
