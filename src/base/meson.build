sources += files(
  'alloc.c',
  'cursor.c',
  'error.c',
  'intern.c',
  'json.c',
  'map.c',
  'output.c',
  'nearest.c',
  'parse.c',
  'pile.c',
  'sort.c',
  'thread.c',
  'utf8.c',
  'vec.c',
)
if get_option('analysis')
  libraries += dependency('jansson', static: link_static)
  sources += files('json_text.c')
endif
