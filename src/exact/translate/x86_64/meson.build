sources += files(
  'body.c',
  'branch.c',
  'check.c',
  'copy.c',
  'guess.c',
  'hooks.c',
  'indirect.c',
  'listing.c',
  'log.c',
  'patch.c',
)
