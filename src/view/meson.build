sources += files(
  'colour.c',
  'escape.c',
  'progress.c',
)
