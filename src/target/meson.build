sources += files(
  'control.c',
  'interrupt.c',
  'spawn.c',
  'target.c',
  'task.c',
)
