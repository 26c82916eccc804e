// Every collective over the whole world.

#include "forms.h"

COLLECTIVE(Barrier, barrier, comm)
COLLECTIVE(Bcast, bcast, EQUAL(rank == root ? in : out), root, comm)
COLLECTIVE(Gather, gather, EQUAL(in), EQUAL(out), root, comm)
COLLECTIVE(Gatherv, gatherv, EQUAL(in), VARYING(out), root, comm)
COLLECTIVE(Scatter, scatter, EQUAL(in), EQUAL(out), root, comm)
COLLECTIVE(Scatterv, scatterv, VARYING(in), EQUAL(out), root, comm)
COLLECTIVE(Allgather, allgather, EQUAL(in), EQUAL(out), comm)
COLLECTIVE(Allgatherv, allgatherv, EQUAL(in), VARYING(out), comm)
COLLECTIVE(Alltoall, alltoall, EQUAL(in), EQUAL(out), comm)
COLLECTIVE(Alltoallv, alltoallv, VARYING(in), VARYING(out), comm)
COLLECTIVE(Alltoallw, alltoallw, in, counts, byte_starts, types, out, counts, byte_starts, types,
           comm)
COLLECTIVE(Reduce, reduce, in, EQUAL(out), MPI_SUM, root, comm)
COLLECTIVE(Allreduce, allreduce, in, EQUAL(out), MPI_SUM, comm)
COLLECTIVE(Reduce_scatter, reduce_scatter, in, out, counts, MPI_DOUBLE, MPI_SUM, comm)
COLLECTIVE(Reduce_scatter_block, reduce_scatter_block, in, EQUAL(out), MPI_SUM, comm)
COLLECTIVE(Scan, scan, in, EQUAL(out), MPI_SUM, comm)
COLLECTIVE(Exscan, exscan, in, EQUAL(out), MPI_SUM, comm)

static void verify_bcast(void) {
    if (rank != 0) {
        expect_block(0, 0, 0);
    }
}

static void verify_allgather(void) {
    for (int owner = 0; owner < ranks; owner++) {
        expect_block(owner, 0, owner);
    }
}

static void verify_gather(void) {
    if (rank == 0) {
        verify_allgather();
    }
}

static void verify_scatter(void) {
    expect_block(0, rank, 0);
}

static void verify_alltoall(void) {
    for (int owner = 0; owner < ranks; owner++) {
        expect_block(owner, rank, owner);
    }
}

static void verify_allreduce(void) {
    expect_sum(0, 0, 0, ranks - 1);
}

static void verify_reduce(void) {
    if (rank == 0) {
        verify_allreduce();
    }
}

static void verify_reduce_scatter(void) {
    expect_sum(0, rank, 0, ranks - 1);
}

static void verify_scan(void) {
    expect_sum(0, 0, 0, rank);
}

static void verify_exscan(void) {
    if (rank != 0) {
        expect_sum(0, 0, 0, rank - 1);
    }
}

static const Collective COLLECTIVES[] = {
    {"barrier", barrier, NULL},
    {"allreduce", allreduce, verify_allreduce},
    {"bcast", bcast, verify_bcast},
    {"reduce", reduce, verify_reduce},
    {"allgather", allgather, verify_allgather},
    {"alltoall", alltoall, verify_alltoall},
    {"gather", gather, verify_gather},
    {"gatherv", gatherv, verify_gather},
    {"scatter", scatter, verify_scatter},
    {"scatterv", scatterv, verify_scatter},
    {"allgatherv", allgatherv, verify_allgather},
    {"alltoallv", alltoallv, verify_alltoall},
    {"alltoallw", alltoallw, verify_alltoall},
    {"reduce_scatter", reduce_scatter, verify_reduce_scatter},
    {"reduce_scatter_block", reduce_scatter_block, verify_reduce_scatter},
    {"scan", scan, verify_scan},
    {"exscan", exscan, verify_exscan},
};

int main(int argc, char **argv) {
    start_job(argc, argv);
    comm = MPI_COMM_WORLD;
    if (suite_is("allreduce")) {
        measure_collectives(&(Collective){"allreduce", allreduce, verify_allreduce}, 1);
        return end_job();
    }
    measure_collectives(COLLECTIVES, LENGTH(COLLECTIVES));
    return end_job();
}
