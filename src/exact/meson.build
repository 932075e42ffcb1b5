if host_machine.cpu_family() != 'x86_64' or not get_option('analysis')
  sources += files('absent.c')
  subdir_done()
endif

sources += files(
  'account.c',
  'code_map.c',
  'errand.c',
  'exact.c',
  'guard.c',
  'huge_pages.c',
  'image.c',
  'maps.c',
  'mix.c',
  'probe.c',
  'records.c',
  'replay.c',
  'request.c',
  'seccomp.c',
  'server.c',
  'space.c',
  'stops.c',
  'task.c',
  'tracer.c',
  'x86_64/branch.c',
  'x86_64/cache.c',
  'x86_64/context.c',
  'x86_64/copy.c',
  'x86_64/cpu_model.c',
  'x86_64/cut.c',
  'x86_64/decode.c',
  'x86_64/discover.c',
  'x86_64/generate.c',
  'x86_64/inject.c',
  'x86_64/locate.c',
  'x86_64/loop_program.c',
  'x86_64/plan.c',
  'x86_64/restart.c',
  'x86_64/runtime.S',
  'x86_64/syscalls.c',
  'x86_64/translate.c',
)
libraries += [cc.find_library('Zydis'), dependency('zlib', static: link_static)]
