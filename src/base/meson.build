sources += files(
  'alloc.c',
  'cursor.c',
  'error.c',
  'map.c',
  'vec.c',
)
