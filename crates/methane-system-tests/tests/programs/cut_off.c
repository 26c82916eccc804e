// Rank 1 runs a command that cuts its host off, and then sits still. Rank 0 must learn of it.

#include "check.h"

#include <unistd.h>

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    CHECK_EQ(argc, 2);
    return_errors();
    int rank = rank_in(MPI_COMM_WORLD);
    CHECK_OK(MPI_Sendrecv(NULL, 0, MPI_INT, 1 - rank, 0, NULL, 0, MPI_INT, 1 - rank, 0,
                          MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    if (rank == 1) {
        CHECK_EQ(system(argv[1]), 0);
        pause();
    }
    CHECK_CLASS(MPI_Recv(NULL, 0, MPI_INT, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE),
                MPIX_ERR_PROC_FAILED);
    puts("rank 1 was lost");
    fflush(stdout);
    return MPI_Abort(MPI_COMM_WORLD, 7);
}
