// What a large job does first: split, reduce, and exchange with every other rank.
// The number of ranks is a multiple of 16.
//
// ranks: 32

#include "check.h"

enum { PARTS = 16 };

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD), one = 1, members;
    MPI_Comm part;
    MPI_Comm_split(MPI_COMM_WORLD, rank % PARTS, -rank, &part);
    MPI_Allreduce(&one, &members, 1, MPI_INT, MPI_SUM, part);
    CHECK_EQ(members, size / PARTS);

    int *data = allocate(size, sizeof(int)), *room = allocate(size, sizeof(int));
    int *counts = allocate(size, sizeof(int)), *starts = allocate(size, sizeof(int));
    for (int peer = 0; peer < size; peer++) {
        data[peer] = rank * size + peer;
        counts[peer] = 1;
        starts[peer] = peer;
    }
    MPI_Alltoallv(data, counts, starts, MPI_INT, room, counts, starts, MPI_INT, MPI_COMM_WORLD);
    for (int peer = 0; peer < size; peer++) {
        CHECK_EQ(room[peer], peer * size + rank);
    }
    free(data);
    free(room);
    free(counts);
    free(starts);
    MPI_Comm_free(&part);
    MPI_Finalize();
    return 0;
}
