sources += files(
  'command.c',
  'commands.c',
  'help.c',
  'message.c',
  'value.c',
  'version.c',
  'stat.c',
  'stat_job.c',
  'stat_options.c',
  'stat_print.c',
)
