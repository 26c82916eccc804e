! mpi_f08: once C has completed a request, no later one with its handle writes to its section.
!
! ranks: 1 2
program abandoned
    use mpi_f08
    implicit none
    interface
        subroutine wait_in_c(handle) bind(C)
            use, intrinsic :: iso_c_binding, only: c_int
            integer(c_int), value :: handle
        end subroutine
    end interface
    integer, asynchronous :: grid(2, 3), row(3)
    type(MPI_Request) :: request
    integer :: rank, round

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    grid = rank
    row = 5
    call MPI_Iallreduce(row, grid(1, :), 3, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, request)
    call wait_in_c(request%MPI_VAL)
    call MPI_Ibcast(grid(2, :), 3, MPI_INTEGER, 0, MPI_COMM_WORLD, request)
    call wait_in_c(request%MPI_VAL)

    ! Enough rounds for each kind of handle to come again.
    grid = -1
    do round = 1, 5000
        call MPI_Iallreduce(MPI_IN_PLACE, row, 3, MPI_INTEGER, MPI_MAX, MPI_COMM_WORLD, request)
        call MPI_Wait(request, MPI_STATUS_IGNORE)
        call MPI_Ibcast(row, 3, MPI_INTEGER, 0, MPI_COMM_WORLD, request)
        call MPI_Wait(request, MPI_STATUS_IGNORE)
    end do
    call check(all(grid == -1), 'a stale copy is not handed back')
    call MPI_Finalize()

contains

    include 'check.inc'
end program
