// The C half of handed_over.f90.

#include <mpi.h>

void start_in_c(MPI_Fint *handle) {
    MPI_Request request = MPI_Request_f2c(*handle);
    MPI_Start(&request);
}

void wait_in_c(MPI_Fint *handle) {
    MPI_Request request = MPI_Request_f2c(*handle);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    *handle = MPI_Request_c2f(request);
}

void test_in_c(MPI_Fint *handle) {
    MPI_Request request = MPI_Request_f2c(*handle);
    MPI_Status status;
    for (int is_over = 0; !is_over;) {
        MPI_Testall(1, &request, &is_over, &status);
    }
    *handle = MPI_Request_c2f(request);
}

void look_in_c(MPI_Fint *handle) {
    for (int is_over = 0; !is_over;) {
        MPI_Request_get_status(MPI_Request_f2c(*handle), &is_over, MPI_STATUS_IGNORE);
    }
}

void free_in_c(MPI_Fint *handle) {
    MPI_Request request = MPI_Request_f2c(*handle);
    MPI_Request_free(&request);
    *handle = MPI_Request_c2f(request);
}

void mark_ready_in_c(MPI_Fint *handle) {
    MPI_Pready(0, MPI_Request_f2c(*handle));
    MPI_Pready_range(1, 2, MPI_Request_f2c(*handle));
}

void await_partition_in_c(MPI_Fint *handle) {
    for (int has_arrived = 0; !has_arrived;) {
        MPI_Parrived(MPI_Request_f2c(*handle), 0, &has_arrived);
    }
}
