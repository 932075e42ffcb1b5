sources += files(
  'command.c',
  'commands.c',
  'doctor.c',
  'help.c',
  'list.c',
  'message.c',
  'value.c',
  'version.c',
  'stat.c',
  'stat_job.c',
  'stat_options.c',
  'stat_print.c',
)

# Making and printing recordings.
sources += files(
  'record.c',
  'record_exact.c',
  'record_kernel.c',
  'record_notes.c',
  'record_run.c',
  'record_settings.c',
)
if get_option('analysis')
  sources += files('playback.c', 'sample_filter.c', 'script.c')
  sources += files('analysis.c', 'annotate.c', 'diff.c', 'report.c')
endif

# Comparing commands.
if get_option('analysis')
  sources += files('compare.c', 'compare_job.c', 'compare_options.c', 'compare_print.c')
endif
