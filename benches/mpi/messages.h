// The message sizes and buffers that the benchmarks of point-to-point calls have in common.

#ifndef MESSAGES_H
#define MESSAGES_H

#include <stdlib.h>
#include <string.h>

#include "measure.h"

enum { KIB = 1024, MIB = 1024 * KIB, WINDOW = 64 };

// A slice of a large array is surrounded by memory in use, and is aligned only as malloc aligns.
enum { SLICE_MARGIN = 4 * MIB + 16 };

// Lists of sizes in bytes, each ended by 0.
static const int LATENCY_SIZES[] = {1, 8, 33, 64, 200, 512, 1000, 3000, 4 * KIB, 0};
static const int MEDIUM_SIZES[] = {4 * KIB + 1, 8 * KIB, 12345, 16 * KIB, 32 * KIB - 1, 0};
static const int BANDWIDTH_SIZES[] = {32 * KIB, 100003, 256 * KIB, MIB, 3000017, 16 * MIB, 0};
static const int HUGE_SIZES[] = {256 * MIB, 0};
static const int RATE_SIZES[] = {1, 8, 33, 200, 0};
static const int THREAD_SIZES[] = {8, 200, 0};
static const int TCP_SIZES[] = {8, 3000, 100003, MIB, 0};

static int bytes;
static unsigned char *outbox, *inbox;

// The bytes that one iteration moves in each direction.
static size_t moved;

// How much lies before and after each buffer in its array.
static size_t margin;

static inline void prepare_boxes(void) {
    fill(outbox, moved, rank);
    memset(inbox, 0, moved);
}

static inline void verify_both_inboxes(void) {
    expect(inbox, moved, 1 - rank);
}

static inline void verify_second_inbox(void) {
    if (rank == 1) {
        verify_both_inboxes();
    }
}

// Measures a case that has `in_flight` messages under way at once, at each of `sizes`.
static inline void sweep(const char *name, Case timed, int in_flight, const int *sizes) {
    for (; *sizes != 0; sizes++) {
        bytes = *sizes;
        moved = (size_t)bytes * in_flight;
        outbox = (unsigned char *)allocate(moved + 2 * margin) + margin;
        inbox = (unsigned char *)allocate(moved + 2 * margin) + margin;
        measure(timed, "%s %d", name, bytes);
        free(outbox - margin);
        free(inbox - margin);
    }
}

#endif
