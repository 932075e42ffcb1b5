# The runtime is linked apart, with none of the flags that tally itself is built with.
runtime_flags = ['-O2', '-std=gnu11', '-fPIE', '-ffreestanding', '-fno-stack-protector',
  '-fno-asynchronous-unwind-tables', '-mgeneral-regs-only', '-fno-strict-aliasing', '-nostdlib',
  '-static', '-s', '-Wl,--build-id=none', '-Wall', '-Wextra', '-I' + meson.project_source_root() / 'src']
machine_files = [machine + '.S']
if machine == 'arm64'
  runtime_flags += ['-ffixed-x18', '-mno-outline-atomics', '-mbranch-protection=none']
  machine_files += 'arm64.c'
endif
runtime = custom_target(output: 'runtime.elf',
  input: machine_files + ['filter.c', 'hooks.c', 'leaps.c', 'lookup.c', 'mailbox.c'],
  depend_files: ['assembly.h', 'call_nodes.h', 'hooks.h', 'inside.h', 'layout.h', 'leaps.h',
    'runtime.ld', machine + '.h'],
  command: [cc.cmd_array(), runtime_flags, '-T', files('runtime.ld'), '@INPUT@', '-o', '@OUTPUT@'])
sources += custom_target(output: 'embed.o', input: ['embed.S', runtime],
  command: [cc.cmd_array(), '-I' + meson.project_source_root() / 'src', '-DRUNTIME_FILE="@INPUT1@"',
    '-c', '@INPUT0@', '-o', '@OUTPUT@'])
