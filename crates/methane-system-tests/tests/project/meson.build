# A user's project, with a program in each language.
project('greeting', 'c', 'cpp', 'fortran')

foreach language, extension : {'c': 'c', 'cpp': 'cpp', 'fortran': 'f90'}
    mpi = dependency('mpi', language: language, method: 'config-tool')
    executable(language, 'greeting.' + extension, dependencies: mpi)
endforeach
