sources += files(
  'alloc.c',
  'cursor.c',
  'error.c',
  'map.c',
  'nearest.c',
  'vec.c',
)
