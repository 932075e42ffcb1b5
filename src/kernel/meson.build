sources += files(
  'counter_family.c',
  'counter_open.c',
  'counter_sum.c',
  'counters.c',
  'explain.c',
  'lanes.c',
  'offspring.c',
  'probe.c',
  'probe_precise.c',
  'ring.c',
  'sampler.c',
  'sampling.c',
  'selection.c',
  'snapshot.c',
  'thread_names.c',
  'trial.c',
  'workload.c',
  'yield.c',
)

# Counting within a scope, and on one thread.
sources += files(
  'books.c',
  'breakpoint.c',
  'scoped.c',
  'sites.c',
  'thread_counters.c',
  'tracee.c',
  'trap.c',
  'trap_arm.c',
  'trap_arm64.c',
  'trap_x86_64.c',
)
