// Latency, bandwidth and message rate between two ranks. Times are for one message.

#include "job.h"
#include "messages.h"

enum { CACHE_LINE = 64 };

static void send_to_peer(const void *buffer, int count) {
    MPI_Send(buffer, count, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD);
}

static void receive_from_peer(void *buffer, int count) {
    MPI_Recv(buffer, count, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void pingpong(long iterations) {
    for (long i = 0; i < iterations; i++) {
        if (rank == 0) {
            send_to_peer(outbox, bytes);
            receive_from_peer(inbox, bytes);
        } else {
            receive_from_peer(inbox, bytes);
            send_to_peer(outbox, bytes);
        }
    }
}

// Both directions at once.
static void exchange(long iterations) {
    for (long i = 0; i < iterations; i++) {
        MPI_Sendrecv(outbox, bytes, MPI_BYTE, 1 - rank, 0, inbox, bytes, MPI_BYTE, 1 - rank, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

// Each rank reads and rewrites every cache line that it receives, and sends that same buffer on,
// so no copy can profit from data that stays in both caches. Two rewrites cancel out.
static void touched(long iterations) {
    for (long i = 0; i < iterations; i++) {
        if (rank == 0) {
            send_to_peer(outbox, bytes);
        }
        receive_from_peer(outbox, bytes);
        for (int at = 0; at < bytes; at += CACHE_LINE) {
            outbox[at] ^= 0xff;
        }
        if (rank == 1) {
            send_to_peer(outbox, bytes);
        }
    }
}

static void verify_touched(void) {
    if (rank == 0) {
        expect(outbox, moved, 0);
    }
}

// What a program does: it writes a message just before it sends it, and reads what it receives.
static void rewritten(long iterations) {
    for (long i = 0; i < iterations; i++) {
        memset(outbox, 1 + rank, bytes);
        exchange(1);
        expect_that(memchr(inbox, 0, bytes) == NULL);
    }
}

static void verify_rewritten(void) {
    for (int at = 0; at < bytes; at++) {
        expect_that(inbox[at] == 2 - rank);
    }
}

static void move_window(bool sends, bool receives) {
    MPI_Request requests[2 * WINDOW];
    int posted = 0;
    for (size_t at = 0; receives && at < moved; at += bytes) {
        MPI_Irecv(inbox + at, bytes, MPI_BYTE, 1 - rank, 1, MPI_COMM_WORLD, &requests[posted++]);
    }
    for (size_t at = 0; sends && at < moved; at += bytes) {
        MPI_Isend(outbox + at, bytes, MPI_BYTE, 1 - rank, 1, MPI_COMM_WORLD, &requests[posted++]);
    }
    MPI_Waitall(posted, requests, MPI_STATUSES_IGNORE);
}

// A burst of messages one way, then an empty reply.
static void window(long iterations) {
    for (long i = 0; i < iterations; i++) {
        move_window(rank == 0, rank == 1);
        if (rank == 0) {
            receive_from_peer(inbox, 0);
        } else {
            send_to_peer(outbox, 0);
        }
    }
}

static void windows_both_ways(long iterations) {
    for (long i = 0; i < iterations; i++) {
        move_window(true, true);
    }
}

static void measure_latency(const int *sizes) {
    sweep("pingpong", (Case){prepare_boxes, pingpong, verify_both_inboxes, 2}, 1, sizes);
    sweep("exchange", (Case){prepare_boxes, exchange, verify_both_inboxes, 1}, 1, sizes);
}

static void measure_bandwidth(const int *sizes) {
    measure_latency(sizes);
    sweep("touched", (Case){prepare_boxes, touched, verify_touched, 2}, 1, sizes);
    sweep("rewritten", (Case){prepare_boxes, rewritten, verify_rewritten, 1}, 1, sizes);
}

static void measure_rate(const int *sizes) {
    Case both_ways = {prepare_boxes, windows_both_ways, verify_both_inboxes, WINDOW};
    sweep("window", (Case){prepare_boxes, window, verify_second_inbox, WINDOW}, WINDOW, sizes);
    sweep("windows both ways", both_ways, WINDOW, sizes);
}

int main(int argc, char **argv) {
    start_job(argc, argv);
    require(ranks == 2, "this needs two ranks");
    if (suite_is("latency")) {
        measure_latency(LATENCY_SIZES);
    } else if (suite_is("medium")) {
        measure_bandwidth(MEDIUM_SIZES);
    } else if (suite_is("bandwidth")) {
        measure_bandwidth(BANDWIDTH_SIZES);
    } else if (suite_is("slices")) {
        margin = SLICE_MARGIN;
        measure_bandwidth(BANDWIDTH_SIZES);
    } else if (suite_is("huge")) {
        measure_latency(HUGE_SIZES);
    } else if (suite_is("rate")) {
        measure_rate(RATE_SIZES);
    } else {
        require(suite_is("threads") || suite_is("tcp"), "there is no such suite");
        measure_latency(suite_is("tcp") ? TCP_SIZES : THREAD_SIZES);
        measure_rate(THREAD_SIZES);
    }
    return end_job();
}
