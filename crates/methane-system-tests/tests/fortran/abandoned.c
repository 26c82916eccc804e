// The C half of abandoned.f90.

#include <mpi.h>

void wait_in_c(MPI_Fint handle) {
    MPI_Request request = MPI_Request_f2c(handle);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}
