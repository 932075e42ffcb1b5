sources += files(
  'cpus.c',
  'files.c',
  'host.c',
  'platform.c',
  'pmu.c',
  'quota.c',
  'system.c',
  'users.c',
)
