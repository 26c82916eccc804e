// Neighbourhood collectives where one rank is another's neighbour twice, or nobody is.
// ranks: 2

#include "forms.h"

static int rank, other;

static void expect_pair(int pair[2], int first, int second) {
    CHECK_EQ(pair[0], first);
    CHECK_EQ(pair[1], second);
    pair[0] = pair[1] = -1;
}

// Each rank sends [10r, 10r + 1], and the three alltoalls all give [first, second].
static void alltoalls(MPI_Comm comm, int first, int second) {
    const int mine[] = {10 * rank, 10 * rank + 1}, ones[] = {1, 1}, places[] = {0, 1};
    const MPI_Aint bytes[] = {0, sizeof(int)};
    const MPI_Datatype types[] = {MPI_INT, MPI_INT};
    int got[] = {-1, -1};
    for (Form form = BLOCKING; form < FORMS; form++) {
        IN_LARGE_FORM(form, Neighbor_alltoall, neighbor_alltoall, mine, 1, MPI_INT, got, 1, MPI_INT,
                      comm);
        expect_pair(got, first, second);
        IN_FORM(form, Neighbor_alltoallv, neighbor_alltoallv, mine, ones, places, MPI_INT, got,
                ones, places, MPI_INT, comm);
        expect_pair(got, first, second);
        IN_FORM(form, Neighbor_alltoallw, neighbor_alltoallw, mine, ones, bytes, types, got, ones,
                bytes, types, comm);
        expect_pair(got, first, second);
    }
    MPI_Comm_free(&comm);
}

static MPI_Comm line(MPI_Comm of, int periodic) {
    MPI_Comm comm;
    const int length = size_of(of);
    MPI_Cart_create(of, 1, &length, &periodic, 0, &comm);
    return comm;
}

static void the_end_of_a_line_leaves_its_block_alone(void) {
    MPI_Comm comm = line(MPI_COMM_WORLD, 0);
    const int ones[] = {1, 1}, backwards[] = {1, 0}, below = rank - 1, above = rank ? -1 : 1;
    int got[] = {-1, -1};
    for (Form form = BLOCKING; form < FORMS; form++) {
        IN_FORM(form, Neighbor_allgather, neighbor_allgather, &rank, 1, MPI_INT, got, 1, MPI_INT,
                comm);
        expect_pair(got, below, above);
        IN_FORM(form, Neighbor_allgatherv, neighbor_allgatherv, &rank, 1, MPI_INT, got, ones,
                backwards, MPI_INT, comm);
        expect_pair(got, above, below);
    }
    MPI_Comm_free(&comm);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    rank = rank_in(MPI_COMM_WORLD);
    other = 1 - rank;
    alltoalls(line(MPI_COMM_WORLD, 1), 10 * other + 1, 10 * other);
    alltoalls(line(MPI_COMM_SELF, 1), 10 * rank + 1, 10 * rank);

    MPI_Comm doubled;
    const int ends[] = {2, 4}, edges[] = {1, 1, 0, 0};
    MPI_Graph_create(MPI_COMM_WORLD, 2, ends, edges, 0, &doubled);
    alltoalls(doubled, 10 * other, 10 * other + 1);

    the_end_of_a_line_leaves_its_block_alone();
    return MPI_Finalize();
}
