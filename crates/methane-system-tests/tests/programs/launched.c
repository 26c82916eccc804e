// Shows that its ranks form one world, whichever launcher started them: small and large messages go
// round a ring, and rank 0 prints the size. An argument makes the last rank end in some other way.

#include <signal.h>

#include "check.h"

enum { LARGE = 300000 };

static void pass_round_ring(int count) {
    static int sent[LARGE], received[LARGE];
    int rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    for (int i = 0; i < count; i++) {
        sent[i] = i ^ rank;
    }
    CHECK_OK(MPI_Sendrecv(sent, count, MPI_INT, next, 0, received, count, MPI_INT, previous, 0,
                          MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    for (int i = 0; i < count; i++) {
        CHECK_EQ(received[i], i ^ previous);
    }
}

static void end_early(const char *how) {
    puts("last words");
    if (strcmp(how, "abort") == 0) {
        MPI_Abort(MPI_COMM_WORLD, 7);
    } else if (strcmp(how, "die") == 0) {
        raise(SIGKILL);
    }
    exit(atoi(how));
}

int main(int argc, char **argv) {
    CHECK_OK(MPI_Init(&argc, &argv));
    int rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    pass_round_ring(1);
    pass_round_ring(LARGE);
    if (argc > 1 && rank == size - 1) {
        end_early(argv[1]);
    }
    pass_round_ring(1);
    if (rank == 0) {
        printf("a world of %d\n", size);
    }
    CHECK_OK(MPI_Finalize());
    return 0;
}
