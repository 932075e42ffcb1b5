sources += files(
  'cause.c',
  'checkup.c',
  'colour.c',
  'escape.c',
  'inventory.c',
  'progress.c',
  'prometheus.c',
  'stat.c',
  'stat_csv.c',
  'stat_json.c',
  'stat_remarks.c',
  'stat_text.c',
)

# The lines of tally script.
if get_option('analysis')
  sources += files(
    'header.c',
    'script.c',
    'script_detail.c',
    'script_fields.c',
    'script_frames.c',
    'script_trace.c',
  )
  libraries += dependency('libtraceevent', static: link_static)
endif
