sources += files(
  'hooks.c',
  'request.c',
  'seccomp.c',
  'server.c',
  'spinner.c',
  'syscalls.c',
  'waiting_calls.c',
  'writing_calls.c',
)
