sources += files(
  'cpus.c',
  'files.c',
  'host.c',
  'platform.c',
  'pmu.c',
  'system.c',
  'users.c',
)
