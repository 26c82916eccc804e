// What the benchmarks of collectives share: their buffers, and the three forms of a call. Define
// NONBLOCKING or PERSISTENT to choose a form other than the blocking one.

#ifndef FORMS_H
#define FORMS_H

#include <stdlib.h>

#include "job.h"

enum { MOST_RANKS = 64, LARGEST_COUNT = 128 * 1024 };

// The doubles in one rank's block, and the arrays that say the same to the v and w variants.
static int count;
static int counts[MOST_RANKS], starts[MOST_RANKS], byte_starts[MOST_RANKS];
static MPI_Aint wide_byte_starts[MOST_RANKS];
static MPI_Datatype types[MOST_RANKS];
static double *in, *out;
static MPI_Comm comm;

// One for each root.
static MPI_Request requests[MOST_RANKS];

#if defined(NONBLOCKING)
#define LABEL "i%s"
#elif defined(PERSISTENT)
#define LABEL "%s_init"
#else
#define LABEL "%s"
#endif

// The floor of every form is that of the blocking one.
#if defined(NONBLOCKING) && !defined(FLOOR)
#define CALL(Name, name, ...)                  \
    MPI_I##name(__VA_ARGS__, &requests[root]); \
    MPI_Wait(&requests[root], MPI_STATUS_IGNORE)
#elif defined(PERSISTENT) && !defined(FLOOR)
#define CALL(Name, name, ...)                                           \
    if (requests[root] == MPI_REQUEST_NULL) {                           \
        MPI_##Name##_init(__VA_ARGS__, MPI_INFO_NULL, &requests[root]); \
    }                                                                   \
    MPI_Start(&requests[root]);                                         \
    MPI_Wait(&requests[root], MPI_STATUS_IGNORE)
#else
#define CALL(Name, name, ...) MPI_##Name(__VA_ARGS__)
#endif

// Defines the function `name`, which repeats a collective. The root goes round the ranks, so that
// no rank can run far ahead of the others.
#define COLLECTIVE(Name, name, ...)                  \
    static void name(long iterations) {              \
        int root = 0;                                \
        for (long i = 0; i < iterations; i++) {      \
            CALL(Name, name, __VA_ARGS__);           \
            root = root + 1 == ranks ? 0 : root + 1; \
        }                                            \
    }

// The usual ways to describe one side of a collective.
#define EQUAL(buffer) buffer, count, MPI_DOUBLE
#define VARYING(buffer) buffer, counts, starts, MPI_DOUBLE

typedef struct {
    const char *name;
    void (*run)(long iterations);
    // Checks the result of a call whose root is rank 0. Null for a call that moves no data.
    void (*verify)(void);
} Collective;

// Whole numbers, so that sums are exact in any order.
static inline double contribution(int owner, int block, int index) {
    return 1 + owner + 100.0 * ((double)block * count + index);
}

static inline void prepare_blocks(void) {
    for (int block = 0; block < ranks; block++) {
        for (int i = 0; i < count; i++) {
            in[starts[block] + i] = contribution(rank, block, i);
            out[starts[block] + i] = 0;
        }
    }
}

// Block `at` of the result is the sum of `block` over the ranks from `first` to `last`.
static inline void expect_sum(int at, int block, int first, int last) {
    for (int i = 0; i < count; i++) {
        double sum = 0;
        for (int owner = first; owner <= last; owner++) {
            sum += contribution(owner, block, i);
        }
        expect_that(out[starts[at] + i] == sum);
    }
}

static inline void expect_block(int at, int block, int owner) {
    expect_sum(at, block, owner, owner);
}

static inline void measure_at(Collective collective, int elements) {
    count = elements;
    for (int i = 0; i < ranks; i++) {
        counts[i] = count;
        starts[i] = i * count;
        wide_byte_starts[i] = byte_starts[i] = starts[i] * (int)sizeof(double);
        types[i] = MPI_DOUBLE;
        requests[i] = MPI_REQUEST_NULL;
    }
    Case timed = {prepare_blocks, collective.run, collective.verify, 1};
    measure(timed, LABEL " %zu", collective.name, count * sizeof(double));
    for (int i = 0; i < ranks; i++) {
        if (requests[i] != MPI_REQUEST_NULL) {
            MPI_Request_free(&requests[i]);
        }
    }
}

// Measures each collective at each size. The number in a case's name is the bytes in one block.
static inline void measure_collectives(const Collective *collectives, int length) {
    static const int sizes[] = {1, 125, 4097, LARGEST_COUNT};
    // With more ranks, the largest blocks would take gibibytes.
    int size_count = LENGTH(sizes) - (ranks > 16);
    size_t bytes = sizeof(double) * sizes[size_count - 1] * ranks;
    require(ranks <= MOST_RANKS, "too many ranks");
    in = allocate(bytes);
    out = allocate(bytes);
    for (int i = 0; i < length; i++) {
        if (collectives[i].verify == NULL) {
            measure_at(collectives[i], 0);
            continue;
        }
        for (int size = 0; size < size_count; size++) {
            measure_at(collectives[i], sizes[size]);
        }
    }
    free(in);
    free(out);
}

#endif
