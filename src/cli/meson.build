sources += files(
  'message.c',
  'stat.c',
  'stat_job.c',
  'stat_options.c',
  'stat_print.c',
)
