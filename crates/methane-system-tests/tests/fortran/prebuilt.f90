! What a program that was compiled with MPICH holds in its binary: numbers, the layout of common
! blocks, and names. None of Methane's modules is used, so a change to any of them shows.
!
! ranks: 2
program prebuilt
    implicit none
    integer, parameter :: world = int(z'44000000'), integers = int(z'4c00041b')
    integer, parameter :: add = int(z'58000003'), tag_ub = int(z'64400002')
    integer :: bottom, in_place, status_ignore(5)
    common /mpipriv1/ bottom, in_place, status_ignore

    interface
        subroutine pmpir_bcast_f08ts_large(buffer, count, datatype, root, comm, ierror)
            type(*) :: buffer(..)
            integer(8) :: count
            integer :: datatype, root, comm
            integer, optional :: ierror
        end subroutine

        subroutine size_of(x, size, ierror) bind(c, name='__mpi_sizeofs_MOD_mpi_sizeof_dv')
            use, intrinsic :: iso_c_binding, only: c_double, c_int
            real(c_double) :: x(*)
            integer(c_int) :: size, ierror
        end subroutine
    end interface

    integer :: ierror, rank, total, values(3), status(5)
    integer(8) :: largest_tag
    logical :: found

    call mpi_init(ierror)
    call mpi_comm_rank(world, rank, ierror)
    total = rank + 1
    call mpi_allreduce(in_place, total, 1, integers, add, world, ierror)
    call check(total == 3, 'the common block')

    call mpi_sendrecv_replace(total, 1, integers, 1 - rank, 9, -2, -1, world, status, ierror)
    call check(all(status(3:4) == [1 - rank, 9]), 'the status')
    call mpi_comm_get_attr(world, tag_ub, largest_tag, found, ierror)
    call check(found .and. largest_tag >= 32767, 'a predefined keyval')

    values = rank
    call pmpir_bcast_f08ts_large(values(1:3:2), 2_8, integers, 1, world)
    call check(all(values == [1, rank, 1]), 'a name from mpi_f08')
    call size_of([1d0], total, ierror)
    call check(total == 8, 'a name from the mpi module')
    call mpi_finalize(ierror)

contains
    include 'check.inc'
end program
