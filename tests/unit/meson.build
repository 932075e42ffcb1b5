# Each is a cmocka program, tests/FOLDER/NAME_test.c. tests/unit/test_unit.py runs them all.
unit_tests = [
  'base/base',
  'base/json',
  'cli/command',
  'compare/compare',
  'host/quota',
  'kernel/user_page',
  'measure/stat',
  'perfdata/calls',
  'perfdata/compress',
  'perfdata/perfdata',
  'scope/symbol_name',
  'stream/tasks',
  'target/maps',
]
if get_option('analysis')
  unit_tests += ['elf/symtab', 'profile/tree']
endif
if machine != '' and get_option('analysis')
  unit_tests += ['exact/call_nodes', 'exact/spinner']
endif

cmocka = dependency('cmocka')
foreach path : unit_tests
  test(path, executable(path.split('/')[-1] + '_test', '..' / path + '_test.c',
    dependencies: [core_dependency, cmocka]))
endforeach
