// Neighbours on a ring of all the ranks, and data that shows who sent it.

#ifndef RING_H
#define RING_H

#include "check.h"

#define WORLD MPI_COMM_WORLD

static inline int me(void) { return rank_in(WORLD); }

static inline int next(void) { return (me() + 1) % size_of(WORLD); }

static inline int previous(void) { return (me() + size_of(WORLD) - 1) % size_of(WORLD); }

// Returns once the next rank has got this far too.
static inline void wait_for_next(void) {
    enum { SIGNAL = 32000 };
    MPI_Sendrecv(NULL, 0, MPI_BYTE, previous(), SIGNAL, NULL, 0, MPI_BYTE, next(), SIGNAL, WORLD,
                 MPI_STATUS_IGNORE);
}

static inline int *pattern(int count, int sender) {
    int *data = allocate((size_t)count, sizeof *data);
    for (int i = 0; i < count; i++) {
        data[i] = i * 31 + sender + 1;
    }
    return data;
}

static inline void check_pattern(const int *data, int count, int sender) {
    for (int i = 0; i < count; i++) {
        CHECK_EQ(data[i], i * 31 + sender + 1);
    }
}

static inline void check_status(const MPI_Status *status, int source, int tag, int ints) {
    int count, cancelled;
    CHECK_EQ(status->MPI_SOURCE, source);
    CHECK_EQ(status->MPI_TAG, tag);
    MPI_Get_count(status, MPI_INT, &count);
    CHECK_EQ(count, ints);
    MPI_Test_cancelled(status, &cancelled);
    CHECK(!cancelled);
}

static inline void check_empty(const MPI_Status *status) {
    check_status(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
}

#endif
