sources += files(
  'first_level.c',
  'follower.c',
  'interpret.c',
  'items.c',
  'misses.c',
  'pages.c',
  'predictor.c',
  'records.c',
  'runs.c',
  'simulator.c',
  'stages.c',
  'steps.c',
)
if machine == 'x86_64'
  sources += files('x86_64/body.c', 'x86_64/compiler.c', 'x86_64/routines.c')
else
  sources += files('no_compiler.c')
endif
