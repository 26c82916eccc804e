// The collectives that combine data, in every form, short and long, and in place.
// ranks: 1 2 5

#include <limits.h>

#include "forms.h"

enum { MOST_RANKS = 8 };

static int rank, size, count;
static long *in, *out;
static MPI_Comm world;

static const void *prepare(int in_place) {
    for (int i = 0; i < size * count; i++) {
        in[i] = (long)i * (rank + 1);
        out[i] = in_place ? in[i] : -1;
    }
    return in_place ? MPI_IN_PLACE : in;
}

// The result is the sum over the first `ranks` ranks of their elements from `first` on.
static void expect_sums(int ranks, int first) {
    for (int i = 0; i < count; i++) {
        CHECK_EQ(out[i], (long)(first + i) * ranks * (ranks + 1) / 2);
    }
}

static void sums(Form form, int in_place) {
    const int root = size - 1;
    const void *data = prepare(in_place && rank == root);
    IN_FORM(form, Reduce, reduce, data, rank == root ? out : NULL, count, MPI_LONG, MPI_SUM, root,
            world);
    if (rank == root) {
        expect_sums(size, 0);
    }
    data = prepare(in_place);
    IN_LARGE_FORM(form, Allreduce, allreduce, data, out, count, MPI_LONG, MPI_SUM, world);
    expect_sums(size, 0);

    prepare(in_place);
    IN_FORM(form, Scan, scan, data, out, count, MPI_LONG, MPI_SUM, world);
    expect_sums(rank + 1, 0);

    prepare(in_place);
    IN_FORM(form, Exscan, exscan, data, out, count, MPI_LONG, MPI_SUM, world);
    if (rank > 0) {
        expect_sums(rank, 0);
    }
}

static void scattered_sums(Form form, int in_place) {
    const void *data = prepare(in_place);
    IN_FORM(form, Reduce_scatter_block, reduce_scatter_block, data, out, count, MPI_LONG, MPI_SUM,
            world);
    expect_sums(size, rank * count);

    int counts[MOST_RANKS];
    for (int peer = 0; peer < size; peer++) {
        counts[peer] = count;
    }
    prepare(in_place);
    IN_FORM(form, Reduce_scatter, reduce_scatter, data, out, counts, MPI_LONG, MPI_SUM, world);
    expect_sums(size, rank * count);
}

// Writes one number's decimal digits before another's.
static void concatenate(void *input, void *inout, int *length, MPI_Datatype *type) {
    const long *left = input;
    long *right = inout;
    CHECK(*type == MPI_LONG);
    for (int i = 0; i < *length; i++) {
        long shift = 1;
        while (shift <= right[i]) {
            shift *= 10;
        }
        right[i] += left[i] * shift;
    }
}

static void operands_keep_rank_order(Form form) {
    MPI_Op op;
    long digit = rank + 1, digits = 0, expected = 0;
    for (int peer = 0; peer < size; peer++) {
        expected = 10 * expected + peer + 1;
    }
    MPI_Op_create(concatenate, 0, &op);
    IN_FORM(form, Allreduce, allreduce, &digit, &digits, 1, MPI_LONG, op, world);
    CHECK_EQ(digits, expected);
    MPI_Op_free(&op);
}

static void unsigned_minimum(Form form) {
    unsigned mine = rank == 0 ? 0 : UINT_MAX, least = 1;
    IN_FORM(form, Allreduce, allreduce, &mine, &least, 1, MPI_UNSIGNED, MPI_MIN, world);
    CHECK_EQ(least, 0);
}

static void every_form_gives_the_same_bits(void) {
    double mine = (rank % 2 ? 1e15 : 1.0) / (3 + rank), totals[FORMS];
    for (Form form = BLOCKING; form < FORMS; form++) {
        IN_FORM(form, Allreduce, allreduce, &mine, &totals[form], 1, MPI_DOUBLE, MPI_SUM, world);
        CHECK(totals[form] == totals[BLOCKING]);
    }
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    world = MPI_COMM_WORLD;
    rank = rank_in(world);
    size = size_of(world);
    const int lengths[] = {0, 3, 700, 40001};
    for (Form form = BLOCKING; form < FORMS; form++) {
        for (int i = 0; i < 2 * LENGTH(lengths); i++) {
            count = lengths[i / 2];
            in = allocate((size_t)size * count, sizeof(long));
            out = allocate((size_t)size * count, sizeof(long));
            sums(form, i % 2);
            scattered_sums(form, i % 2);
            free(in);
            free(out);
        }
        operands_keep_rank_order(form);
        unsigned_minimum(form);
    }
    every_form_gives_the_same_bits();
    return MPI_Finalize();
}
