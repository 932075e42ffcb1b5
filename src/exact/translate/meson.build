translator_core = files(
  '../isa/log.c',
  'cache.c',
  'cut.c',
  'discover.c',
  'generate.c',
  'hooks.c',
  'locate.c',
  'log.c',
  'loops.c',
  'marks.c',
  'pages.c',
  'places.c',
  'plan.c',
  'record.c',
  'saved.c',
  'translator.c',
  'unroll.c',
)
sources += translator_core
subdir(machine)
