# The generator has to run here, so a cross build with no exe_wrapper goes without these files.
if not meson.can_run_host_binaries()
  subdir_done()
endif

manual = executable('tally-manual', 'bash.c', 'fish.c', 'main.c', 'man.c', 'offer.c', 'zsh.c',
  c_args: strict, dependencies: core_dependency)
custom_target(output: 'man1', command: [manual, 'man', '@OUTPUT@'],
  install: true, install_dir: get_option('mandir'), install_tag: 'man')

# Under /usr, Debian's zsh looks in a folder of its own.
in_debian = get_option('prefix') == '/usr' and import('fs').exists('/etc/debian_version')
zsh_folder = in_debian ? 'vendor-completions' : 'site-functions'
foreach shell, place : {
  'bash': ['tally', 'bash-completion/completions'],
  'zsh': ['_tally', 'zsh' / zsh_folder],
  'fish': ['tally.fish', 'fish/vendor_completions.d'],
}
  custom_target(input: 'tally.' + shell, output: place[0], command: [manual, shell],
    feed: true, capture: true, install: true, install_dir: get_option('datadir') / place[1])
endforeach
