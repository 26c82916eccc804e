! The mpi and mpi_f08 modules. What they include is generated from the table of signatures.
!
! gfortran makes a symbol of a module's name and an entity's. Both are therefore those of MPICH,
! for the sake of programs that were compiled with it.

module mpi_f08_types
    implicit none
    private

    type, bind(c), public :: MPI_Status
        integer, private :: internal(2)
        integer :: MPI_SOURCE, MPI_TAG, MPI_ERROR
    end type

    public :: operator(==), operator(/=), MPI_Sizeof
    include 'types.inc'
contains
    include 'type_procedures.inc'
end module

module mpi_f08_compile_constants
    use mpi_f08_types
    implicit none

    logical, parameter :: MPI_SUBARRAYS_SUPPORTED = .true.
    logical, parameter :: MPI_ASYNC_PROTECTS_NONBLOCKING = .true.
    include 'constants.inc'
end module

! The library knows these by their addresses.
module mpi_f08_link_constants
    use, intrinsic :: iso_c_binding, only: c_int
    use mpi_f08_types
    implicit none
    private :: c_int

    integer(c_int), bind(c, name='MPIR_F08_MPI_BOTTOM'), target :: MPI_BOTTOM
    integer(c_int), bind(c, name='MPIR_F08_MPI_IN_PLACE'), target :: MPI_IN_PLACE
    type(MPI_Status), bind(c, name='MPIR_F08_MPI_STATUS_IGNORE_OBJ'), target :: MPI_STATUS_IGNORE
    type(MPI_Status), bind(c, name='MPIR_F08_MPI_STATUSES_IGNORE_OBJ'), target :: &
        MPI_STATUSES_IGNORE(1)
    integer, target :: MPI_BUFFER_AUTOMATIC
    integer, target :: MPI_UNWEIGHTED(1), MPI_WEIGHTS_EMPTY(1), MPI_ERRCODES_IGNORE(1)
    character, target :: MPI_ARGV_NULL(1), MPI_ARGVS_NULL(1, 1)
end module

module mpi_f08_callbacks
    use, intrinsic :: iso_c_binding, only: c_ptr
    use mpi_f08_compile_constants
    implicit none
    private :: c_ptr

    include 'callbacks.inc'

    abstract interface
        subroutine MPI_Grequest_query_function(extra_state, status, ierror)
            import
            integer(MPI_ADDRESS_KIND) :: extra_state
            type(MPI_Status) :: status
            integer :: ierror
        end subroutine

        subroutine MPI_Grequest_free_function(extra_state, ierror)
            import
            integer(MPI_ADDRESS_KIND) :: extra_state
            integer :: ierror
        end subroutine

        subroutine MPI_Grequest_cancel_function(extra_state, complete, ierror)
            import
            integer(MPI_ADDRESS_KIND) :: extra_state
            logical :: complete
            integer :: ierror
        end subroutine

        subroutine MPI_Datarep_extent_function(datatype, extent, extra_state, ierror)
            import
            type(MPI_Datatype) :: datatype
            integer(MPI_ADDRESS_KIND) :: extent, extra_state
            integer :: ierror
        end subroutine
    end interface
end module

module mpi_f08
    use, intrinsic :: iso_c_binding, only: c_ptr
    use mpi_f08_callbacks
    use mpi_f08_link_constants
    implicit none
    private :: c_ptr

    interface MPI_F_sync_reg
        subroutine MPI_F_sync_reg_f08ts(buf)
            type(*), dimension(..), asynchronous :: buf
        end subroutine
    end interface

    include 'mpi_f08.inc'
end module

module mpi
    use, intrinsic :: iso_c_binding, only: c_ptr
    use mpi_f08_types
    implicit none
    private :: c_ptr

    include 'mpif.h'

    interface
        subroutine MPI_F_sync_reg(buf)
            !GCC$ attributes no_arg_check :: buf
            type(*), dimension(*) :: buf
        end subroutine
    end interface

    include 'mpi.inc'
end module
