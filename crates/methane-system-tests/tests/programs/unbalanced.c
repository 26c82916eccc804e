// Rank 1 computes for longer than the others, which wait for it in a barrier.

#include "check.h"

#include <unistd.h>

int main(void) {
    int rank;
    double values[128] = {0};
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int round = 0; round < 10; round++) {
        MPI_Allreduce(MPI_IN_PLACE, values, LENGTH(values), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    if (rank == 0) {
        MPI_Send(values, 4, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
    } else if (rank == 1) {
        MPI_Recv(values, 4, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        sleep(2);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
