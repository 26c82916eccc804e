// Each rank in turn waits outside MPI for a signal, which the other sends only when it has got all
// that it needs: first a burst of messages, and then word that its own message has arrived.

#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

enum { BURST = 100, PAUSE_MICROSECONDS = 50000 };

static sigset_t wake_up;

static void stay_away(void) {
    struct timespec patience = {.tv_sec = 60};
    CHECK_EQ(sigtimedwait(&wake_up, NULL, &patience), SIGUSR1);
}

static void a_burst_leaves(int rank, pid_t peer) {
    for (int i = 0; i < BURST; i++) {
        int value = i;
        if (rank == 0) {
            CHECK_OK(MPI_Send(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD));
        } else {
            CHECK_OK(MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
            CHECK_EQ(value, i);
        }
    }
    if (rank == 0) {
        stay_away();
    } else {
        CHECK(kill(peer, SIGUSR1) == 0);
    }
}

// To disconnect any communicator waits for everything that has been sent.
static void a_sender_can_disconnect(int rank, pid_t peer) {
    if (rank == 0) {
        MPI_Comm alone;
        usleep(PAUSE_MICROSECONDS);
        CHECK_OK(MPI_Send(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD));
        CHECK_OK(MPI_Comm_dup(MPI_COMM_SELF, &alone));
        CHECK_OK(MPI_Comm_disconnect(&alone));
        CHECK(kill(peer, SIGUSR1) == 0);
    } else {
        CHECK_OK(MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
        stay_away();
    }
}

int main(int argc, char **argv) {
    sigemptyset(&wake_up);
    sigaddset(&wake_up, SIGUSR1);
    CHECK(sigprocmask(SIG_BLOCK, &wake_up, NULL) == 0);
    MPI_Init(&argc, &argv);
    int rank = rank_in(MPI_COMM_WORLD), pid = getpid(), pids[2];
    CHECK_EQ(size_of(MPI_COMM_WORLD), 2);
    CHECK_OK(MPI_Allgather(&pid, 1, MPI_INT, pids, 1, MPI_INT, MPI_COMM_WORLD));
    a_burst_leaves(rank, pids[1 - rank]);
    a_sender_can_disconnect(rank, pids[1 - rank]);
    return MPI_Finalize();
}
