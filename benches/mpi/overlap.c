// How long rank 0 waits for an operation that rank 1 has started and then left alone, to compute,
// and how soon it hears from a rank that has kept it waiting.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "job.h"

enum { TRIES = 5 };

static const double COMPUTING_SECONDS = 0.02;

static int bytes;
static unsigned char *own, *other;

static void send_to_the_absent(MPI_Request *request) {
    if (rank == 0) {
        MPI_Isend(own, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD, request);
    } else {
        MPI_Irecv(other, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, request);
    }
}

static void receive_from_the_absent(MPI_Request *request) {
    if (rank == 0) {
        MPI_Irecv(other, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD, request);
    } else {
        MPI_Isend(own, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, request);
    }
}

static void allreduce(MPI_Request *request) {
    MPI_Iallreduce(own, other, bytes, MPI_UNSIGNED_CHAR, MPI_BOR, MPI_COMM_WORLD, request);
}

static void alltoall(MPI_Request *request) {
    MPI_Ialltoall(own, bytes / 2, MPI_BYTE, other, bytes / 2, MPI_BYTE, MPI_COMM_WORLD, request);
}

// Both ranks have the same data, so each operation leaves `receiver` with its first half at least.
static void time_wait(const char *name, void (*start)(MPI_Request *), int receiver) {
    // The first try pays for page faults and for starting threads, and does not count.
    double seconds[1 + TRIES];
    fill(other, bytes, 1);
    for (int try = 0; try < LENGTH(seconds); try++) {
        MPI_Request request;
        greatest(0);
        double began = seconds_now();
        start(&request);
        while (rank == 1 && seconds_now() < began + COMPUTING_SECONDS) {
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        seconds[try] = seconds_now() - began;
    }
    require(rank != receiver || memcmp(other, own, bytes / 2) == 0, "wrong data");
    char title[64];
    snprintf(title, sizeof title, "%s %d", name, bytes);
    report(title, 1e6 * median(seconds + 1, TRIES), "us");
}

// The message is the time at which it was sent, by a clock that the ranks share.
static void time_waking(int milliseconds) {
    double seconds[1 + 3 * TRIES];
    for (int try = 0; try < LENGTH(seconds); try++) {
        greatest(0);
        double sent = seconds_now() + milliseconds * 1e-3;
        if (rank == 1) {
            while (seconds_now() < sent) {
            }
            MPI_Send(&sent, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
        } else {
            MPI_Recv(&sent, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
        seconds[try] = seconds_now() - sent;
    }
    char title[64];
    snprintf(title, sizeof title, "latency after %d ms", milliseconds);
    report(title, 1e6 * median(seconds + 1, 3 * TRIES), "us");
}

int main(int argc, char **argv) {
    start_job(argc, argv);
    require(ranks == 2, "this needs two ranks");
    static const int sizes[] = {100002, 3000018};
    for (int i = 0; i < LENGTH(sizes); i++) {
        bytes = sizes[i];
        own = allocate(bytes);
        other = allocate(bytes);
        fill(own, bytes, 0);
        time_wait("send", send_to_the_absent, 1);
        time_wait("receive", receive_from_the_absent, 0);
        time_wait("iallreduce", allreduce, 0);
        time_wait("ialltoall", alltoall, 0);
        free(own);
        free(other);
    }
    time_waking(3);
    time_waking(20);
    return end_job();
}
