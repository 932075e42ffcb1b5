if get_option('analysis')
  sources += files(
    'code.c',
    'disassembly.c',
    'elf_symbols.c',
    'expression.c',
    'frame_chain.c',
    'image.c',
    'inlines.c',
    'isa.c',
    'jit.c',
    'kallsyms.c',
    'keeper.c',
    'kept_names.c',
    'module.c',
    'original.c',
    'resolver.c',
    'rule.c',
    'stack.c',
    'symtab.c',
    'unwind.c',
  )
  libraries += [dependency('libdw', static: link_static), cc.find_library('Zydis')]
endif
