// Exchanges and sums checked data while a timer kills two ranks at moments drawn from the seed in
// the first argument. Each survivor prints the size that it ends with.

#define _POSIX_C_SOURCE 200809L

#include <signal.h>
#include <time.h>

#include "check.h"

enum { VICTIMS = 2, MOST_WORDS = 1 << 17, MOST_DELAY_NS = 20 * 1000 * 1000 };

static int data[MOST_WORDS], room[MOST_WORDS];

static void die_after(long nanoseconds) {
    struct sigevent death = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    struct itimerspec delay = {.it_value.tv_nsec = 1 + nanoseconds};
    timer_t timer;
    CHECK_EQ(timer_create(CLOCK_MONOTONIC, &death, &timer), 0);
    CHECK_EQ(timer_settime(timer, 0, &delay, NULL), 0);
}

// Returns an error code. Whatever is reported as a success must be right.
static int step(MPI_Comm comm, int round) {
    const int lengths[] = {1, 3000, MOST_WORDS};
    int rank = rank_in(comm), size = size_of(comm), words = lengths[round % LENGTH(lengths)];
    int left = (rank + size - 1) % size;
    for (int i = 0; i < words; i++) {
        data[i] = round + rank + i;
    }
    int code = MPI_Sendrecv(data, words, MPI_INT, (rank + 1) % size, 0, room, words, MPI_INT,
                            MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
    if (code != MPI_SUCCESS) {
        return code;
    }
    for (int i = 0; i < words; i++) {
        CHECK_EQ(room[i], round + left + i);
    }
    code = MPI_Allreduce(data, room, words, MPI_INT, MPI_SUM, comm);
    for (int i = 0; i < words && code == MPI_SUCCESS; i++) {
        CHECK_EQ(room[i], size * (round + i) + size * (size - 1) / 2);
    }
    return code;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    return_errors();
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    int rank = rank_in(comm), size = size_of(comm);

    unsigned seed = (unsigned)atoi(argv[1]);
    int first = rand_r(&seed) % size, second = (first + 1 + rand_r(&seed) % (size - 1)) % size;
    long delays[VICTIMS] = {rand_r(&seed) % MOST_DELAY_NS, rand_r(&seed) % MOST_DELAY_NS};
    if (rank == first || rank == second) {
        die_after(delays[rank == second]);
    }

    for (int round = 0, good_rounds = 0; good_rounds < 3; round++) {
        int worked = step(comm, round) == MPI_SUCCESS;
        if (!worked) {
            MPIX_Comm_revoke(comm);
        }
        if (MPIX_Comm_agree(comm, &worked) == MPI_SUCCESS && worked) {
            good_rounds += size_of(comm) == size - VICTIMS;
            continue;
        }
        MPI_Comm shrunk;
        CHECK_OK(MPIX_Comm_shrink(comm, &shrunk));
        MPI_Comm_free(&comm);
        comm = shrunk;
    }
    printf("ended with %d\n", size_of(comm));
    MPI_Comm_free(&comm);
    CHECK_OK(MPI_Finalize());
    return 0;
}
