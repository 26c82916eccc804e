! mpif.h in fixed form: messages, the constants that are addresses, and
! the calls of MPI 1 that take an INTEGER for an address.
!
! ranks: 1 3
      program header
      implicit none
      include 'mpif.h'
      integer ierror, rank, ranks

      call MPI_Init(ierror)
      call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
      call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)
      call ring
      call old_datatypes
      call old_attributes
      call check(MPI_Wtick() > 0 .and. MPI_Wtime() >= 0, 'clock')
      call check(MPI_Aint_add(2_8**40, 5_8) == 2_8**40 + 5, 'sum')
      call MPI_Finalize(ierror)

      contains

      subroutine ring
          integer status(MPI_STATUS_SIZE), token, left
          left = mod(rank + ranks - 1, ranks)
          token = rank
          call MPI_Sendrecv_replace(token, 1, MPI_INTEGER,
     &        mod(rank + 1, ranks), 7, MPI_ANY_SOURCE, MPI_ANY_TAG,
     &        MPI_COMM_WORLD, status, ierror)
          call check(token == left, 'token')
          call check(status(MPI_SOURCE) == left, 'source')
          call check(status(MPI_TAG) == 7, 'tag')

          call MPI_Sendrecv_replace(token, 1, MPI_INTEGER, 0, 7, 0, 7,
     &        MPI_COMM_SELF, MPI_STATUS_IGNORE, ierror)
          call check(all(MPI_STATUS_IGNORE == 0), 'ignored status')

          call MPI_Allreduce(MPI_IN_PLACE, token, 1, MPI_INTEGER,
     &        MPI_SUM, MPI_COMM_WORLD, ierror)
          call check(token == ranks * (ranks - 1) / 2, 'in place')
      end subroutine

      subroutine old_datatypes
          integer values(4), first, last, pair, extent(2)
          call MPI_Address(values(1), first, ierror)
          call MPI_Address(values(4), last, ierror)
          call MPI_Type_hindexed(2, [1, 1], [-4, last - first],
     &        MPI_INTEGER, pair, ierror)
          extent = 99
          call MPI_Type_extent(pair, extent(1), ierror)
          call check(all(extent == [20, 99]), 'extent')
          call MPI_Type_free(pair, ierror)
      end subroutine

      subroutine old_attributes
          integer keyval, copy, value(2)
          logical found
          call MPI_Keyval_create(MPI_DUP_FN, MPI_NULL_DELETE_FN,
     &        keyval, 0, ierror)
          call MPI_Attr_put(MPI_COMM_WORLD, keyval, -5, ierror)
          call MPI_Comm_dup(MPI_COMM_WORLD, copy, ierror)
          value = 99
          call MPI_Attr_get(copy, keyval, value, found, ierror)
          call check(found .and. all(value == [-5, 99]), 'attribute')
          call MPI_Attr_get(copy, MPI_TAG_UB, value, found, ierror)
          call check(found .and. value(1) >= 32767, 'largest tag')
          call MPI_Comm_free(copy, ierror)
      end subroutine

      include 'check.inc'
      end program
