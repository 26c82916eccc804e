! mpi_f08: array sections in each kind of call, against what Fortran's own assignment gives.
!
! ranks: 2
program sections
    use, intrinsic :: iso_c_binding, only: c_associated, c_loc, c_ptr
    use mpi_f08
    implicit none
    integer, asynchronous :: source(6, 5, 4), target(6, 5, 4)
    integer :: expected(6, 5, 4), rank, other, bytes

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    other = 1 - rank
    call MPI_Sizeof(source, bytes)
    call check(bytes == 4 .and. MPI_SUBARRAYS_SUPPORTED, 'the module')

    call blocking
    call every_count
    call components
    call buffered
    call persistent
    call nonblocking_collectives
    call persistent_collectives
    call partitioned
    call beside_a_pending_receive
    call beside_the_program
    call beside_other_bytes
    call unchanged_results
    call interleaved_partitions
    call datatypes_across_gaps
    call one_sided
    call refusals
    call MPI_Finalize()

contains

    subroutine reset
        integer :: i

        source = reshape([(i, i=1, size(source))], shape(source))
        target = 0
        expected = 0
    end subroutine

    subroutine blocking
        call reset
        call MPI_Allreduce(source(6:1:-2, 2, :), target(2:5, 1:5:2, 3), 12_MPI_COUNT_KIND, &
            MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
        expected(2:5, 1:5:2, 3) = 2 * reshape(source(6:1:-2, 2, :), [4, 3])
        call check(all(target == expected), 'a reduction between different shapes')
    end subroutine

    subroutine every_count
        type(MPI_Request) :: requests(2)
        type(MPI_Status) :: statuses(2)
        integer :: count, received, row(24)

        do count = 0, 24
            call reset
            call MPI_Irecv(target(2:5, 5:1:-2, 1:4:3), 24, MPI_INTEGER, other, 0, MPI_COMM_WORLD, &
                requests(1))
            call MPI_Isend(source(1:6:2, 2:3, :), count, MPI_INTEGER, other, 0, MPI_COMM_WORLD, &
                requests(2))
            call MPI_Waitall(2, requests, statuses)
            call MPI_Get_count(statuses(1), MPI_INTEGER, received)
            row = reshape(source(1:6:2, 2:3, :), [24])
            row(count + 1:) = 0
            expected(2:5, 5:1:-2, 1:4:3) = reshape(row, [4, 3, 2])
            call check(received == count .and. all(target == expected), 'part of a section')
        end do
    end subroutine

    subroutine components
        type :: particle
            integer :: id
            real(8) :: mass
        end type
        type(particle), target :: particles(3)
        integer, pointer :: ids(:)

        particles = particle(rank, 1)
        ids => particles%id
        call MPI_Bcast(ids, 3, MPI_INTEGER, 1, MPI_COMM_WORLD)
        call check(all(particles%id == 1 .and. nint(particles%mass) == 1), 'a component')
    end subroutine

    subroutine buffered
        type(c_ptr) :: detached

        call reset
        call MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0)
        call MPI_Bsend(source(3, 1, :), 4, MPI_INTEGER, other, 0, MPI_COMM_WORLD)
        call MPI_Recv(target(1, 2, :), 4, MPI_INTEGER, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
        call MPI_Buffer_detach(detached, bytes)
        call check(all(target(1, 2, :) == source(3, 1, :)), 'a buffered send')
        call check(c_associated(detached, c_loc(MPI_BUFFER_AUTOMATIC)), 'an automatic buffer')
    end subroutine

    subroutine persistent
        type(MPI_Request) :: request
        integer :: round

        call reset
        call MPI_Recv_init(target(1, :, 1), 5, MPI_INTEGER, other, 0, MPI_COMM_WORLD, request)
        do round = 1, 2
            call MPI_Start(request)
            call MPI_Send(source(round, :, 2), 5, MPI_INTEGER, other, 0, MPI_COMM_WORLD)
            call MPI_Wait(request, MPI_STATUS_IGNORE)
            expected(1, :, 1) = source(round, :, 2)
            call check(all(target == expected), 'a persistent receive')
        end do
        call MPI_Request_free(request)
    end subroutine

    subroutine nonblocking_collectives
        type(MPI_Request) :: requests(2)
        logical :: done

        call reset
        call MPI_Iallgather(source(1, 1, 1:2), 2, MPI_INTEGER, target(3, 3, :), 2, MPI_INTEGER, &
            MPI_COMM_WORLD, requests(1))
        call MPI_Iallreduce(source(2, :, 1), target(4, :, 4), 5, MPI_INTEGER, MPI_SUM, &
            MPI_COMM_WORLD, requests(2))
        done = .false.
        do while (.not. done)
            call MPI_Testall(2, requests, done, MPI_STATUSES_IGNORE)
        end do
        expected(3, 3, :) = [source(1, 1, 1:2), source(1, 1, 1:2)]
        expected(4, :, 4) = 2 * source(2, :, 1)
        call check(all(target == expected), 'nonblocking collectives')
    end subroutine

    subroutine persistent_collectives
        type(MPI_Request) :: requests(1)
        integer :: round
        logical :: done

        call reset
        call MPI_Allreduce_init(source(1, :, 1), target(2, :, 3), 5, MPI_INTEGER, MPI_SUM, &
            MPI_COMM_WORLD, MPI_INFO_NULL, requests(1))
        do round = 1, 3
            source = source + round
            call MPI_Startall(1, requests)
            done = .false.
            do while (.not. done)
                call MPI_Request_get_status(requests(1), done, MPI_STATUS_IGNORE)
            end do
            call check(all(target(2, :, 3) == 2 * source(1, :, 1)), 'a persistent collective')
            target = 0
            call MPI_Wait(requests(1), MPI_STATUS_IGNORE)
        end do
        call MPI_Request_free(requests(1))
        call check(all(target == 0), 'results are handed back once')
    end subroutine

    ! Four partitions of three, which do not follow the runs of four.
    subroutine partitioned
        type(MPI_Request) :: requests(2)
        integer :: round
        logical :: arrived

        call MPI_Psend_init(source(2:5, 1:3, 1), 4, 3_MPI_COUNT_KIND, MPI_INTEGER, other, 0, &
            MPI_COMM_WORLD, MPI_INFO_NULL, requests(1))
        call MPI_Precv_init(target(1:4, 2, 1:3), 4, 3_MPI_COUNT_KIND, MPI_INTEGER, other, 0, &
            MPI_COMM_WORLD, MPI_INFO_NULL, requests(2))
        do round = 1, 2
            call reset
            call MPI_Startall(2, requests)
            source = source * (round + 1)
            call MPI_Pready(0, requests(1))
            call MPI_Pready_range(1, 2, requests(1))
            call MPI_Pready_list(1, [3], requests(1))
            arrived = .false.
            do while (.not. arrived)
                call MPI_Parrived(requests(2), 0, arrived)
            end do
            target(1:3, 2, 1) = -target(1:3, 2, 1)
            call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
            expected(1:4, 2, 1:3) = source(2:5, 1:3, 1)
            expected(1:3, 2, 1) = -source(2:4, 1, 1)
            call check(all(target == expected), 'partitions')
        end do
        call MPI_Request_free(requests(1))
        call MPI_Request_free(requests(2))
    end subroutine

    subroutine beside_a_pending_receive
        type(MPI_Request) :: request

        call reset
        call MPI_Irecv(target(1, 3:5, 1), 3, MPI_INTEGER, other, 1, MPI_COMM_WORLD, request)
        call MPI_Send(source(1:3, 2, 1), 3, MPI_INTEGER, other, 1, MPI_COMM_WORLD)
        call MPI_Send(source(1:2, 1, 1), 2, MPI_INTEGER, other, 0, MPI_COMM_WORLD)
        call MPI_Recv(target(1, :, 1), 2, MPI_INTEGER, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
        call MPI_Wait(request, MPI_STATUS_IGNORE)
        call check(all(target(1, :, 1) == [1, 2, 7, 8, 9]), 'two receives into one section')
    end subroutine

    subroutine beside_the_program
        type(MPI_Request) :: requests(2)

        call reset
        if (rank == 0) target(1, 1:2, 1) = 7
        call MPI_Ibcast(target(1, :, 1), 2, MPI_INTEGER, 0, MPI_COMM_WORLD, requests(1))
        call MPI_Ireduce(source(:, 1, 1), target(2, :, 1), 5, MPI_INTEGER, MPI_SUM, 0, &
            MPI_COMM_WORLD, requests(2))
        target(1, 3:, 1) = 8
        if (rank == 1) target(2, :, 1) = 2 * source(1:5, 1, 1)
        call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
        call check(all(target(1, :, 1) == [7, 7, 8, 8, 8]), 'the rest of a section')
        call check(all(target(2, :, 1) == 2 * source(1:5, 1, 1)), 'an ignored section')
    end subroutine

    ! The call receives the first byte of an element, and the program sets the others.
    subroutine beside_other_bytes
        character(4), asynchronous :: words(2, 2)
        character(3), asynchronous :: odd(2, 2)
        type(MPI_Request) :: requests(2)

        words = merge('a...', '....', rank == 0)
        odd = words(:, :)(1:3)
        call MPI_Ibcast(words(1, :), 1, MPI_CHARACTER, 0, MPI_COMM_WORLD, requests(1))
        call MPI_Ibcast(odd(1, :), 1, MPI_CHARACTER, 0, MPI_COMM_WORLD, requests(2))
        words(1, 1)(2:) = 'bcd'
        odd(1, 1)(2:) = 'bc'
        call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
        call check(words(1, 1) == 'abcd' .and. odd(1, 1) == 'abc', 'part of an element')
    end subroutine

    ! Each round receives what the one before did, into a section that has changed since.
    subroutine unchanged_results
        type(MPI_Request) :: request
        integer :: round

        call reset
        call MPI_Allreduce_init(source(1:2, 1, 1), target(1, :, 1), 2, MPI_INTEGER, MPI_SUM, &
            MPI_COMM_WORLD, MPI_INFO_NULL, request)
        do round = 1, 3
            target(1, :, 1) = round
            call MPI_Start(request)
            target(1, 3:, 1) = -1
            call MPI_Wait(request, MPI_STATUS_IGNORE)
            call check(all(target(1, :, 1) == [2, 4, -1, -1, -1]), 'the same result again')
        end do
        call MPI_Request_free(request)
    end subroutine

    ! One partition is the first and third element, and the other the second and fourth.
    subroutine interleaved_partitions
        type(MPI_Datatype) :: strided, narrow
        type(MPI_Request) :: requests(2)
        logical :: arrived

        call reset
        call MPI_Type_vector(2, 1, 2, MPI_INTEGER, strided)
        call MPI_Type_create_resized(strided, 0_MPI_ADDRESS_KIND, 4_MPI_ADDRESS_KIND, narrow)
        call MPI_Type_commit(narrow)
        call MPI_Psend_init(source(:, 1, 1), 2, 2_MPI_COUNT_KIND, MPI_INTEGER, other, 0, &
            MPI_COMM_WORLD, MPI_INFO_NULL, requests(1))
        call MPI_Precv_init(target(1, :, 1), 2, 1_MPI_COUNT_KIND, narrow, other, 0, &
            MPI_COMM_WORLD, MPI_INFO_NULL, requests(2))
        call MPI_Startall(2, requests)
        call MPI_Pready_range(0, 1, requests(1))
        arrived = .false.
        do while (.not. arrived)
            call MPI_Parrived(requests(2), 0, arrived)
        end do
        target(1, 1:3:2, 1) = -target(1, 1:3:2, 1)
        call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
        call check(all(target(1, :, 1) == [-1, 3, -2, 4, 0]), 'partitions that interleave')
        call MPI_Request_free(requests(1))
        call MPI_Request_free(requests(2))
        call MPI_Type_free(strided)
        call MPI_Type_free(narrow)
    end subroutine

    subroutine datatypes_across_gaps
        type(MPI_Datatype) :: strided
        type(MPI_Request) :: requests(2)

        call reset
        call MPI_Type_vector(2, 2, 3, MPI_INTEGER, strided)
        call MPI_Type_commit(strided)
        call MPI_Irecv(target(1, 5:1:-1, 1), 2, MPI_2INTEGER, other, 0, MPI_COMM_WORLD, requests(1))
        call MPI_Isend(source(2, :, 2), 1, strided, other, 0, MPI_COMM_WORLD, requests(2))
        call MPI_Type_free(strided)
        call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
        expected(1, 5:2:-1, 1) = source(2, [1, 2, 4, 5], 2)
        call check(all(target == expected), 'datatypes that span several runs')
    end subroutine

    subroutine one_sided
        type(MPI_Win) :: win

        call reset
        call MPI_Win_create(source, int(4 * size(source), MPI_ADDRESS_KIND), 4, MPI_INFO_NULL, &
            MPI_COMM_WORLD, win)
        call MPI_Win_fence(0, win)
        call MPI_Get(target(5, 5, :), 4, MPI_INTEGER, other, 1_MPI_ADDRESS_KIND, 4, MPI_INTEGER, win)
        call MPI_Win_fence(0, win)
        call MPI_Win_free(win)
        expected(5, 5, :) = source(2:5, 1, 1)
        call check(all(target == expected), 'a get')
    end subroutine

    subroutine refusals
        type(MPI_Request) :: request
        integer :: ierror

        call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN)
        call MPI_Irecv(target(1, :, 1), 6, MPI_INTEGER, other, 0, MPI_COMM_WORLD, request, ierror)
        call check_refusal(ierror, 'spans bytes 0..24, but the array section holds 20')
        call MPI_Recv(target(1, :, 1), 1000, MPI_BYTE, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &
                      MPI_STATUS_IGNORE, ierror)
        call check_refusal(ierror, 'the data spans bytes 0..1000')
        call MPI_Comm_attach_buffer(MPI_COMM_WORLD, target(1, :, 1), 20, ierror)
        call check_refusal(ierror, 'argument 2 must be a contiguous array')
    end subroutine

    subroutine check_refusal(code, reason)
        integer, intent(in) :: code
        character(*), intent(in) :: reason
        character(MPI_MAX_ERROR_STRING) :: message
        integer :: class, length

        call MPI_Error_class(code, class)
        call MPI_Error_string(code, message, length)
        call check(class == MPI_ERR_BUFFER .and. index(message, reason) > 0, reason)
    end subroutine

    include 'check.inc'
end program
