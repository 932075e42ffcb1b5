# The linker takes from the core only what the library calls.
version_script = meson.current_source_dir() / 'libtally.map'
libtally = shared_library('tally', 'library.c',
  c_args: strict, dependencies: core_dependency, version: '0.1.0', install: true,
  link_args: ['-Wl,--version-script=' + version_script, '-Wl,--gc-sections', '-Wl,-Bsymbolic'],
  link_depends: 'libtally.map')
install_headers('../../include/tally.h')
import('pkgconfig').generate(name: 'tally', libraries: '-L${libdir} -ltally'.split(),
  description: 'Performance counters that give a true count, or the reason why not')

scdoc = find_program('scdoc', native: true, required: false)
if scdoc.found()
  custom_target(input: 'libtally.3.scd', output: 'libtally.3', command: scdoc,
    feed: true, capture: true, install: true, install_dir: get_option('mandir') / 'man3')
endif
