// The library is a quiet guest: no signal handler, no descriptor that survives exec, and a forked
// child that exits does not take the rank out of the job.
//
// ranks: 2

#include "check.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DESCRIPTORS = 256 };

static void exchange(void) {
    int other = 1 - rank_in(MPI_COMM_WORLD), value = other;
    MPI_Sendrecv_replace(&value, 1, MPI_INT, other, 0, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK_EQ(value, 1 - other);
}

int main(void) {
    int flags_before[DESCRIPTORS], status;
    for (int descriptor = 0; descriptor < DESCRIPTORS; descriptor++) {
        flags_before[descriptor] = fcntl(descriptor, F_GETFD);
    }
    MPI_Init(NULL, NULL);
    exchange();

    for (int number = 1; number < 32; number++) {
        struct sigaction action;
        CHECK_EQ(sigaction(number, NULL, &action), 0);
        CHECK(action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN);
    }
    // libfabric's providers open descriptors of their own, which Methane never sees.
    const char *netmod = getenv("METHANE_NETMOD");
    int on_fabric = netmod != NULL && strcmp(netmod, "ofi") == 0;
    for (int descriptor = 0; !on_fabric && descriptor < DESCRIPTORS; descriptor++) {
        int flags = fcntl(descriptor, F_GETFD);
        CHECK(flags == flags_before[descriptor] || flags == -1 || flags & FD_CLOEXEC);
    }

    pid_t child = fork();
    if (child == 0) {
        exit(EXIT_SUCCESS);
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    exchange();
    MPI_Finalize();
}
