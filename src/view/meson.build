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

# The results of tally compare.
if get_option('analysis')
  sources += files('compare_json.c', 'compare_page.c', 'compare_styles.c', 'compare_words.c')
endif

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

# The views of tally report, annotate and diff.
if get_option('analysis')
  page = configuration_data()
  foreach kind : ['html', 'css', 'js']
    text = import('fs').read('flamegraph.' + kind)
    text = text.replace('\\', '\\\\').replace('"', '\\"').replace('?', '\\?').replace('\n', '\\n')
    page.set('FLAMEGRAPH_' + kind.to_upper(), '"' + text + '"')
  endforeach
  configure_file(output: 'flamegraph_page.h', configuration: page)
  sources += custom_target(input: 'pprof.proto', output: ['pprof.pb-c.c', 'pprof.pb-c.h'],
    command: [find_program('protoc-c'), '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@',
      '@INPUT@'])
  sources += files(
    'annotate.c',
    'callgrind.c',
    'diff.c',
    'flamegraph.c',
    'folded.c',
    'grid.c',
    'pprof.c',
    'report_json.c',
    'report_notes.c',
    'report_text.c',
    'source_text.c',
  )
  libraries += [
    dependency('libprotobuf-c', static: link_static),
    dependency('zlib', static: link_static),
  ]
endif
