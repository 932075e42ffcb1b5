sources += files(
  'cgroup.c',
  'canary.c',
  'code_files.c',
  'control.c',
  'elf_file.c',
  'interrupt.c',
  'regions.c',
  'scope.c',
  'spawn.c',
  'symbol_name.c',
  'target.c',
  'task.c',
  'trace.c',
)
libraries += dependency('libelf', static: link_static)
if get_option('analysis')
  libraries += declare_dependency(
    dependencies: cc.find_library('iberty'), compile_args: '-DHAVE_LIBIBERTY')
endif
