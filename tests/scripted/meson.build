# tally on a scripted host: system.c here is linked in place of src/host/system.c.
executable('tally', '../../src/cli/main.c', 'system.c', dependencies: core_dependency)
