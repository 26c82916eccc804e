// The neighbourhood collectives, on a ring in which each rank sends to the next.

#include "forms.h"

COLLECTIVE(Neighbor_allgather, neighbor_allgather, EQUAL(in), EQUAL(out), comm)
COLLECTIVE(Neighbor_allgatherv, neighbor_allgatherv, EQUAL(in), VARYING(out), comm)
COLLECTIVE(Neighbor_alltoall, neighbor_alltoall, EQUAL(in), EQUAL(out), comm)
COLLECTIVE(Neighbor_alltoallv, neighbor_alltoallv, VARYING(in), VARYING(out), comm)
COLLECTIVE(Neighbor_alltoallw, neighbor_alltoallw, in, counts, wide_byte_starts, types, out, counts,
           wide_byte_starts, types, comm)

static int previous;

static void verify(void) {
    expect_block(0, 0, previous);
}

static const Collective COLLECTIVES[] = {
    {"neighbor_allgather", neighbor_allgather, verify},
    {"neighbor_allgatherv", neighbor_allgatherv, verify},
    {"neighbor_alltoall", neighbor_alltoall, verify},
    {"neighbor_alltoallv", neighbor_alltoallv, verify},
    {"neighbor_alltoallw", neighbor_alltoallw, verify},
};

int main(int argc, char **argv) {
    start_job(argc, argv);
    previous = (rank + ranks - 1) % ranks;
    int next = (rank + 1) % ranks, weight = 1;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &previous, &weight, 1, &next, &weight,
                                   MPI_INFO_NULL, 0, &comm);
    measure_collectives(COLLECTIVES, LENGTH(COLLECTIVES));
    MPI_Comm_free(&comm);
    return end_job();
}
