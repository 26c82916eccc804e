! mpi_f08: C may start, complete and free a request that works on the copy of a section.
!
! ranks: 1 2
program handed_over
    use mpi_f08
    implicit none
    abstract interface
        subroutine on_request(handle) bind(C)
            use, intrinsic :: iso_c_binding, only: c_int
            integer(c_int) :: handle
        end subroutine
    end interface
    procedure(on_request), bind(C) :: start_in_c, wait_in_c, test_in_c, look_in_c, free_in_c
    procedure(on_request), bind(C) :: mark_ready_in_c, await_partition_in_c
    integer, asynchronous :: grid(2, 3)
    integer :: rank, ranks

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    call nonblocking(wait_in_c)
    call nonblocking(test_in_c)
    call nonblocking(look_in_c)
    call persistent
    call partitioned
    call failing
    call MPI_Finalize()

contains

    subroutine nonblocking(complete)
        procedure(on_request) :: complete
        type(MPI_Request) :: request

        grid(1, :) = [1, 2, 3]
        grid(2, :) = 0
        call MPI_Iallreduce(grid(1, :), grid(2, :), 3, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, request)
        call complete(request%MPI_VAL)
        call check(all(grid(2, :) == ranks * [1, 2, 3]), 'a nonblocking collective')
        grid = -1
        call MPI_Wait(request, MPI_STATUS_IGNORE)
        call check(all(grid == -1), 'results are handed back once')
    end subroutine

    subroutine persistent
        type(MPI_Request) :: request
        integer :: round

        call MPI_Allreduce_init(grid(1, :), grid(2, :), 3, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, &
                                MPI_INFO_NULL, request)
        do round = 1, 3
            grid(1, :) = round * [1, 2, 3]
            call start_in_c(request%MPI_VAL)
            call wait_in_c(request%MPI_VAL)
            call check(all(grid(2, :) == ranks * grid(1, :)), 'a persistent collective')
        end do
        call free_in_c(request%MPI_VAL)
        call check(request == MPI_REQUEST_NULL, 'a freed request')
    end subroutine

    subroutine partitioned
        type(MPI_Request) :: send, receive
        integer :: round

        call MPI_Psend_init(grid(1, :), 3, 1_MPI_COUNT_KIND, MPI_INTEGER, 0, 0, MPI_COMM_SELF, &
                            MPI_INFO_NULL, send)
        call MPI_Precv_init(grid(2, :), 3, 1_MPI_COUNT_KIND, MPI_INTEGER, 0, 0, MPI_COMM_SELF, &
                            MPI_INFO_NULL, receive)
        do round = 1, 3
            call start_in_c(send%MPI_VAL)
            call start_in_c(receive%MPI_VAL)
            grid(1, :) = round * [4, 5, 6]
            call mark_ready_in_c(send%MPI_VAL)
            call await_partition_in_c(receive%MPI_VAL)
            call check(grid(2, 1) == grid(1, 1), 'a partition that has arrived')
            call wait_in_c(send%MPI_VAL)
            call test_in_c(receive%MPI_VAL)
            call check(all(grid(2, :) == grid(1, :)), 'all partitions')
        end do
        call free_in_c(send%MPI_VAL)
        call free_in_c(receive%MPI_VAL)
    end subroutine

    ! The handler of every other communicator is fatal.
    subroutine failing
        type(MPI_Comm) :: comm
        type(MPI_Request) :: request
        integer :: code, class

        call MPI_Comm_dup(MPI_COMM_WORLD, comm)
        call MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN)
        call MPI_Iallgather(grid(1, :), 2, MPI_INTEGER, grid(2, :), 1, MPI_INTEGER, comm, request)
        call MPI_Wait(request, MPI_STATUS_IGNORE, code)
        call MPI_Error_class(code, class)
        call check(class == MPI_ERR_TRUNCATE, 'an error goes to the communicator')
        call MPI_Comm_free(comm)
    end subroutine

    include 'check.inc'
end program
