sources += files(
  'colour.c',
  'escape.c',
  'progress.c',
  'prometheus.c',
  'stat.c',
  'stat_csv.c',
  'stat_json.c',
  'stat_remarks.c',
  'stat_text.c',
)
