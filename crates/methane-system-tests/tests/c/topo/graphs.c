// Graph and distributed graph topologies.
//
// ranks: 4

#include "../comm/members.h"

// GCC takes the constants that stand in for weights to be arrays of no elements.
static int *volatile unweighted, *volatile weights_empty;
static int me;

static void graph(void) {
    const int index[] = {2, 3, 4}, edges[] = {1, 2, 0, 0};
    MPI_Comm comm;
    int mapped, nodes, count, found_index[3], found[4];
    CHECK_OK(MPI_Graph_map(MPI_COMM_WORLD, 3, index, edges, &mapped));
    CHECK_OK(MPI_Graph_create(MPI_COMM_WORLD, 3, index, edges, 1, &comm));
    if (me == 3) {
        CHECK(comm == MPI_COMM_NULL && mapped == MPI_UNDEFINED);
        return;
    }
    CHECK_EQ(rank_in(comm), mapped);
    MPI_Graphdims_get(comm, &nodes, &count);
    CHECK(nodes == 3 && count == 4);
    MPI_Graph_get(comm, 3, 4, found_index, found);
    CHECK(memcmp(found_index, index, sizeof index) == 0 && memcmp(found, edges, sizeof edges) == 0);
    MPI_Graph_neighbors_count(comm, 0, &count);
    MPI_Graph_neighbors(comm, 2, 4, found);
    CHECK(count == 2 && found[0] == 0 && found[1] == 2);
    CHECK_CLASS(MPI_Graph_neighbors_count(comm, 3, &count), MPI_ERR_RANK);
    MPI_Comm_free(&comm);
}

static void graph_errors(void) {
    const int index[] = {1, 2}, edges[] = {1, 0};
    MPI_Comm made, world = MPI_COMM_WORLD, inter = evens_with_odds();
    CHECK_CLASS(MPI_Graph_create(inter, 2, index, edges, 0, &made), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Graph_create(world, -1, index, edges, 0, &made), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Graph_create(world, 5, (int[5]){0}, edges, 0, &made), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Graph_create(world, 2, NULL, edges, 0, &made), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Graph_create(world, 2, index, NULL, 0, &made), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Graph_create(world, 2, index, (int[]){1, 2}, 0, &made), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Graph_create(world, 2, (int[]){2, 1}, edges, 0, &made), MPI_ERR_ARG);
    CHECK_OK(MPI_Graph_create(world, 0, NULL, NULL, 0, &made));
    CHECK(made == MPI_COMM_NULL);
    MPI_Comm_free(&inter);
}

// In a ring, the edge from rank r weighs 10 + r. Frees the communicator.
static void check_ring(MPI_Comm comm, int is_weighted) {
    int kind, in, out, weighted, source, destination, in_weight = -1, out_weight = -1;
    MPI_Topo_test(comm, &kind);
    MPI_Dist_graph_neighbors_count(comm, &in, &out, &weighted);
    CHECK(kind == MPI_DIST_GRAPH && in == 1 && out == 1 && weighted == is_weighted);
    MPI_Dist_graph_neighbors(comm, 1, &source, &in_weight, 1, &destination, &out_weight);
    CHECK(source == (me + 3) % 4 && destination == (me + 1) % 4);
    CHECK_EQ(in_weight, is_weighted ? 10 + source : -1);
    CHECK_EQ(out_weight, is_weighted ? 10 + me : -1);
    MPI_Comm_free(&comm);
}

static void distributed(void) {
    MPI_Comm comm, copy, world = MPI_COMM_WORLD;
    int before = (me + 3) % 4, after = (me + 1) % 4;
    CHECK_OK(MPI_Dist_graph_create_adjacent(world, 1, &before, unweighted, 1, &after, unweighted,
                                            MPI_INFO_NULL, 0, &comm));
    MPI_Comm_dup(comm, &copy);
    check_ring(comm, 0);
    check_ring(copy, 0);

    const int sources[] = {0, 1, 2, 3}, degrees[] = {1, 1, 1, 1}, destinations[] = {1, 2, 3, 0};
    const int weights[] = {10, 11, 12, 13};
    CHECK_OK(MPI_Dist_graph_create(world, me == 2 ? 4 : 0, sources, degrees, destinations,
                                   me == 2 ? weights : weights_empty, MPI_INFO_NULL, 0, &comm));
    check_ring(comm, 1);

    // One rank's mistake fails them all, and hangs none.
    CHECK_CLASS(MPI_Dist_graph_create(world, me == 1, sources, degrees, (int[]){4}, weights,
                                      MPI_INFO_NULL, 0, &comm),
                MPI_ERR_RANK);
}

int main(void) {
    MPI_Init(NULL, NULL);
    return_errors();
    me = rank_in(MPI_COMM_WORLD);
    unweighted = MPI_UNWEIGHTED;
    weights_empty = MPI_WEIGHTS_EMPTY;
    graph();
    graph_errors();
    distributed();
    return MPI_Finalize();
}
