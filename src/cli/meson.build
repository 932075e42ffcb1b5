sources += files(
  'message.c',
)
