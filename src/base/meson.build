sources += files(
  'alloc.c',
  'cursor.c',
  'error.c',
  'intern.c',
  'map.c',
  'output.c',
  'nearest.c',
  'vec.c',
)
