sources += files(
  'cause.c',
  'reading.c',
)
