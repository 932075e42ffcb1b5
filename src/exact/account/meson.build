sources += files(
  'account.c',
  'call_tree.c',
  'frames.c',
  'hits.c',
  'logged.c',
  'midway.c',
  'mix.c',
  'records.c',
  'sampling.c',
  'strands.c',
  'suspended.c',
  'visits.c',
)
