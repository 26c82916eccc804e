! The loops that fortran.c times. They use mpif.h, which any gfortran can read from any library.

module loops
    use, intrinsic :: iso_c_binding, only: c_bool, c_int, c_long
    implicit none
    include 'mpif.h'

    integer, parameter :: window = 64
    integer(c_int), bind(c) :: rank, ranks

    interface
        subroutine expect_that(right) bind(c)
            import
            logical(c_bool), value :: right
        end subroutine
    end interface

contains

    subroutine pingpong(iterations) bind(c)
        integer(c_long), value :: iterations
        integer(c_long) :: i
        integer :: ierror
        real(8) :: ball(1)

        ball = 0
        do i = 1, iterations
            if (rank == 0) call MPI_Send(ball, 1, MPI_REAL8, 1, 0, MPI_COMM_WORLD, ierror)
            call MPI_Recv(ball, 1, MPI_REAL8, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierror)
            ball = ball + 1
            if (rank == 1) call MPI_Send(ball, 1, MPI_REAL8, 0, 0, MPI_COMM_WORLD, ierror)
        end do
        call expect_that(logical(nint(ball(1), c_long) == 2 * iterations - rank, c_bool))
    end subroutine

    subroutine exchange(iterations) bind(c)
        integer(c_long), value :: iterations
        integer(c_long) :: i
        integer :: requests(window, 2), slot, ierror
        real(8), asynchronous :: sent(window), received(window)

        sent = rank + 1
        received = 0
        do i = 1, iterations
            do slot = 1, window
                call MPI_Irecv(received(slot), 1, MPI_REAL8, 1 - rank, 0, MPI_COMM_WORLD, &
                    requests(slot, 1), ierror)
                call MPI_Isend(sent(slot), 1, MPI_REAL8, 1 - rank, 0, MPI_COMM_WORLD, &
                    requests(slot, 2), ierror)
            end do
            call MPI_Waitall(size(requests), requests, MPI_STATUSES_IGNORE, ierror)
        end do
        call expect_that(logical(all(nint(received) == 2 - rank), c_bool))
    end subroutine

    subroutine allreduce(iterations) bind(c)
        integer(c_long), value :: iterations
        integer(c_long) :: i
        integer :: ierror
        real(8) :: one, total

        one = 1
        do i = 1, iterations
            call MPI_Allreduce(one, total, 1, MPI_REAL8, MPI_SUM, MPI_COMM_WORLD, ierror)
        end do
        call expect_that(logical(nint(total) == ranks, c_bool))
    end subroutine
end module
