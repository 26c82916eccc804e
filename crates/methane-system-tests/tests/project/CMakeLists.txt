# A user's project, with a program in each language that LANGUAGES lists.
cmake_minimum_required(VERSION 3.12)
project(greeting LANGUAGES ${LANGUAGES})

find_package(MPI 5.0 REQUIRED COMPONENTS ${LANGUAGES})

add_executable(c greeting.c)
target_link_libraries(c MPI::MPI_C)
add_executable(cpp greeting.cpp)
target_link_libraries(cpp MPI::MPI_CXX)

if(Fortran IN_LIST LANGUAGES)
    if(NOT (MPI_Fortran_HAVE_F77_HEADER AND MPI_Fortran_HAVE_F90_MODULE AND MPI_Fortran_HAVE_F08_MODULE))
        message(FATAL_ERROR "one of the three Fortran interfaces was not found")
    endif()
    add_executable(fortran greeting.f90)
    target_link_libraries(fortran MPI::MPI_Fortran)
endif()
