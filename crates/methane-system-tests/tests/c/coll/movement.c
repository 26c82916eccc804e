// The collectives that move data, in every form, short and long, and in place.
// ranks: 1 2 5

#include "forms.h"

enum { MOST_RANKS = 8 };

static int rank, size, count, *in, *out;
static int counts[MOST_RANKS], backwards[MOST_RANKS];
static MPI_Comm world;

static int value(int from, int to, int index) {
    return (index * MOST_RANKS + from) * MOST_RANKS + to;
}

// Block b of `in` is for rank b.
static void prepare(void) {
    for (int i = 0; i < size * count; i++) {
        in[i] = value(rank, i / count, i % count);
        out[i] = -1;
    }
}

static void expect_block(const int *block, int from, int to) {
    for (int i = 0; i < count; i++) {
        CHECK_EQ(block[i], value(from, to, i));
    }
}

static void expect_from_all(const int *blocks, int to, int reversed) {
    for (int from = 0; from < size; from++) {
        expect_block(blocks + (reversed ? backwards[from] : from * count), from, to);
    }
}

static void rooted(Form form, int root) {
    prepare();
    IN_FORM(form, Bcast, bcast, in, count, MPI_INT, root, world);
    expect_block(in, root, 0);

    prepare();
    IN_LARGE_FORM(form, Gather, gather, in, count, MPI_INT, out, count, MPI_INT, root, world);
    if (rank == root) {
        expect_from_all(out, 0, 0);
        IN_FORM(form, Gatherv, gatherv, in, count, MPI_INT, out, counts, backwards, MPI_INT, root,
                world);
        expect_from_all(out, 0, 1);
        IN_FORM(form, Scatter, scatter, in, count, MPI_INT, MPI_IN_PLACE, -1, MPI_DATATYPE_NULL,
                root, world);
    } else {
        IN_FORM(form, Gatherv, gatherv, in, count, MPI_INT, NULL, NULL, NULL, MPI_DATATYPE_NULL,
                root, world);
        IN_FORM(form, Scatter, scatter, NULL, -1, MPI_DATATYPE_NULL, out, count, MPI_INT, root,
                world);
        expect_block(out, root, rank);
    }
    IN_FORM(form, Scatterv, scatterv, in, counts, backwards, MPI_INT, out, count, MPI_INT, root,
            world);
    expect_block(out, root, size - 1 - rank);
}

static void allgathers(Form form) {
    prepare();
    IN_FORM(form, Allgather, allgather, in, count, MPI_INT, out, count, MPI_INT, world);
    expect_from_all(out, 0, 0);

    prepare();
    memcpy(out + backwards[rank], in, sizeof(int) * count);
    IN_FORM(form, Allgatherv, allgatherv, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, out, counts,
            backwards, MPI_INT, world);
    expect_from_all(out, 0, 1);
}

static void alltoalls(Form form) {
    MPI_Count wide_counts[MOST_RANKS];
    MPI_Aint forwards[MOST_RANKS], bytes[MOST_RANKS];
    MPI_Datatype types[MOST_RANKS];
    for (int peer = 0; peer < size; peer++) {
        wide_counts[peer] = count;
        forwards[peer] = (MPI_Aint)peer * count;
        bytes[peer] = forwards[peer] * (MPI_Aint)sizeof(int);
        types[peer] = MPI_INT;
    }
    prepare();
    IN_FORM(form, Alltoall, alltoall, in, count, MPI_INT, out, count, MPI_INT, world);
    expect_from_all(out, rank, 0);

    prepare();
    IN_LARGE_FORM(form, Alltoallw, alltoallw, in, wide_counts, bytes, types, out, wide_counts,
                  bytes, types, world);
    expect_from_all(out, rank, 0);

    IN_LARGE_FORM(form, Alltoallv, alltoallv, MPI_IN_PLACE, NULL, NULL, MPI_DATATYPE_NULL, in,
                  wide_counts, forwards, MPI_INT, world);
    expect_from_all(in, rank, 0);
}

// The type is freed while the request still needs it, and the request is used twice.
static void gather_leaves_holes_untouched(void) {
    MPI_Datatype spaced;
    MPI_Request request;
    int mine = 0, all[2 * MOST_RANKS];
    memset(all, 0xff, sizeof all);
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
    MPI_Type_commit(&spaced);
    MPI_Gather_init(&mine, 1, MPI_INT, all, 1, spaced, 0, world, MPI_INFO_NULL, &request);
    MPI_Type_free(&spaced);
    for (int round = 0; round < 2; round++) {
        mine = round + rank;
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        for (int from = 0; rank == 0 && from < size; from++) {
            CHECK_EQ(all[2 * from], round + from);
            CHECK_EQ(all[2 * from + 1], -1);
        }
    }
    MPI_Request_free(&request);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    world = MPI_COMM_WORLD;
    rank = rank_in(world);
    size = size_of(world);
    const int lengths[] = {0, 3, 40001};
    for (int i = 0; i < LENGTH(lengths); i++) {
        count = lengths[i];
        in = allocate((size_t)size * count, sizeof(int));
        out = allocate((size_t)size * count, sizeof(int));
        for (int peer = 0; peer < size; peer++) {
            counts[peer] = count;
            backwards[peer] = (size - 1 - peer) * count;
        }
        for (Form form = BLOCKING; form < FORMS; form++) {
            IN_FORM(form, Barrier, barrier, world);
            rooted(form, (int)form % size);
            allgathers(form);
            alltoalls(form);
        }
        free(in);
        free(out);
    }
    gather_leaves_holes_untouched();
    return MPI_Finalize();
}
