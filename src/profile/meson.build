if get_option('analysis')
  sources += files(
    'profile.c',
  )
endif
