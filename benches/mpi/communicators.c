// Making a communicator of all the ranks, using it once and freeing it.

#include <stdlib.h>

#include "job.h"

static MPI_Group everyone;
static MPI_Comm half;
static int *degrees, *edges;
static void (*make)(MPI_Comm *made);

static void duplicate(MPI_Comm *made) {
    MPI_Comm_dup(MPI_COMM_WORLD, made);
}

static void split(MPI_Comm *made) {
    MPI_Comm_split(MPI_COMM_WORLD, 0, ranks - rank, made);
}

static void create(MPI_Comm *made) {
    MPI_Comm_create(MPI_COMM_WORLD, everyone, made);
}

static void split_by_type(MPI_Comm *made) {
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, made);
}

static void create_graph(MPI_Comm *made) {
    MPI_Graph_create(MPI_COMM_WORLD, ranks, degrees, edges, 0, made);
}

static void join_and_merge(MPI_Comm *made) {
    MPI_Comm joined;
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &joined);
    MPI_Intercomm_merge(joined, rank % 2, made);
    MPI_Comm_free(&joined);
}

static void cycle(long iterations) {
    for (long i = 0; i < iterations; i++) {
        MPI_Comm made;
        int one = 1, members = 0;
        make(&made);
        MPI_Allreduce(&one, &members, 1, MPI_INT, MPI_SUM, made);
        expect_that(members == ranks);
        MPI_Comm_free(&made);
    }
}

static void measure_making(const char *name, void (*constructor)(MPI_Comm *made)) {
    make = constructor;
    measure((Case){.run = cycle, .operations = 1}, "%s", name);
}

int main(int argc, char **argv) {
    start_job(argc, argv);
    MPI_Comm_group(MPI_COMM_WORLD, &everyone);
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
    degrees = allocate(ranks * sizeof(int));
    edges = allocate(ranks * sizeof(int));
    for (int node = 0; node < ranks; node++) {
        degrees[node] = node + 1;
        edges[node] = (node + 1) % ranks;
    }

    measure_making("dup", duplicate);
    measure_making("split", split);
    measure_making("create", create);
    measure_making("graph create", create_graph);
    measure_making("intercomm create and merge", join_and_merge);
    // With shared memory turned off, the libraries disagree on whether ranks share a node.
    if (!suite_is("tcp")) {
        measure_making("split by type", split_by_type);
    }

    free(degrees);
    free(edges);
    MPI_Comm_free(&half);
    MPI_Group_free(&everyone);
    return end_job();
}
