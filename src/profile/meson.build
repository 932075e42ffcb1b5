if get_option('analysis')
  sources += files(
    'call_ids.c',
    'call_tree.c',
    'contexts.c',
    'core_types.c',
    'difference.c',
    'interpreters.c',
    'listing.c',
    'name_tree.c',
    'overlap.c',
    'process_tree.c',
    'processes.c',
    'profile.c',
    'sample_filter.c',
    'sort_key.c',
    'stack_set.c',
    'table.c',
    'table_stacks.c',
    'tree.c',
    'wall.c',
  )
endif
