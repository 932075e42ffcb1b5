sources += files(
  'breakpoint.c',
  'catalog.c',
  'event.c',
  'generic.c',
  'group.c',
  'modifiers.c',
  'parse.c',
  'resolve.c',
  'sysfs.c',
  'terms.c',
  'tracepoint.c',
  'vendor.c',
)
