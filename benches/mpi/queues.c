// Deep queues, searched in their worst order. Times are for one message.

#include <string.h>

#include "job.h"

enum { DEEPEST = 3001 };

static int depth, source;
static int received[DEEPEST];
static MPI_Request requests[DEEPEST];

// Rank 1 posts every receive, and the messages then come in the opposite order.
static void posted(long iterations) {
    for (long i = 0; i < iterations; i++) {
        if (rank == 1) {
            for (int tag = 0; tag < depth; tag++) {
                MPI_Irecv(&received[tag], 1, MPI_INT, source, tag, MPI_COMM_WORLD, &requests[tag]);
            }
            greatest(0);
            MPI_Waitall(depth, requests, MPI_STATUSES_IGNORE);
        } else {
            greatest(0);
            for (int tag = depth - 1; tag >= 0; tag--) {
                MPI_Send(&tag, 1, MPI_INT, 1, tag, MPI_COMM_WORLD);
            }
        }
    }
}

// Every message arrives first, and rank 1 then asks for them in the opposite order.
static void unexpected(long iterations) {
    static int tags[DEEPEST];
    for (long i = 0; i < iterations; i++) {
        if (rank == 0) {
            for (int tag = 0; tag < depth; tag++) {
                tags[tag] = tag;
                MPI_Isend(&tags[tag], 1, MPI_INT, 1, tag, MPI_COMM_WORLD, &requests[tag]);
            }
            MPI_Waitall(depth, requests, MPI_STATUSES_IGNORE);
        } else {
            for (int tag = depth - 1; tag >= 0; tag--) {
                MPI_Recv(&received[tag], 1, MPI_INT, source, tag, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
            }
        }
        greatest(0);
    }
}

static void prepare(void) {
    memset(received, -1, sizeof received);
}

static void verify(void) {
    for (int tag = 0; rank == 1 && tag < depth; tag++) {
        expect_that(received[tag] == tag);
    }
}

int main(int argc, char **argv) {
    start_job(argc, argv);
    require(ranks == 2, "this needs two ranks");
    static const int depths[] = {1000, DEEPEST};
    for (int wildcard = 0; wildcard < 2; wildcard++) {
        source = wildcard ? MPI_ANY_SOURCE : 0;
        const char *from = wildcard ? ", any source," : "";
        for (int i = 0; i < LENGTH(depths); i++) {
            depth = depths[i];
            measure((Case){prepare, posted, verify, depth}, "posted%s %d", from, depth);
            measure((Case){prepare, unexpected, verify, depth}, "unexpected%s %d", from, depth);
        }
    }
    return end_job();
}
