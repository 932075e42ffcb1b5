sources += files(
  'defaults.c',
  'plan.c',
)
