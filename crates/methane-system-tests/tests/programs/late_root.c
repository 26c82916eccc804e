// Every rank makes first contact with rank 0, which stays outside MPI for the seconds given.

#include "check.h"

#include <unistd.h>

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    CHECK_EQ(argc, 2);
    int rank = rank_in(MPI_COMM_WORLD);
    if (rank == 0) {
        sleep((unsigned)atoi(argv[1]));
        for (int source = 1, heard; source < size_of(MPI_COMM_WORLD); source++) {
            MPI_Recv(&heard, 1, MPI_INT, source, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            CHECK_EQ(heard, source);
        }
    } else {
        MPI_Send(&rank, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
    MPI_Finalize();
}
