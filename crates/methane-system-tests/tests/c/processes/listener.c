// A child can finalise once its parent has freed their communicator, whatever the parent's other
// threads are blocked in.
//
// ranks: 1

#include "worlds.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

enum { GREETING, STOP };

// Its greeting shows that it has begun.
static void *listen_for_stop(void *unused) {
    CHECK_OK(MPI_Sendrecv(NULL, 0, MPI_INT, 0, GREETING, NULL, 0, MPI_INT, 0, STOP, MPI_COMM_SELF,
                          MPI_STATUS_IGNORE));
    return unused;
}

static void outlive_child(const char *program) {
    int child, found;
    pthread_t listener;
    MPI_Comm inter = spawn(program, NULL, 1, MPI_COMM_WORLD);
    CHECK_OK(MPI_Recv(&child, 1, MPI_INT, 0, 0, inter, MPI_STATUS_IGNORE));
    CHECK_EQ(pthread_create(&listener, NULL, listen_for_stop, NULL), 0);
    CHECK_OK(MPI_Recv(NULL, 0, MPI_INT, 0, GREETING, MPI_COMM_SELF, MPI_STATUS_IGNORE));
    CHECK_OK(MPI_Comm_free(&inter));
    while (kill(child, 0) == 0) {
        CHECK_OK(MPI_Iprobe(0, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE));
        usleep(1000);
    }
    CHECK_OK(MPI_Send(NULL, 0, MPI_INT, 0, STOP, MPI_COMM_SELF));
    pthread_join(listener, NULL);
}

int main(int argc, char **argv) {
    int provided, own = getpid();
    CHECK_OK(MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided));
    MPI_Comm parent = parent_comm();
    if (parent == MPI_COMM_NULL) {
        outlive_child(argv[0]);
    } else {
        CHECK_OK(MPI_Send(&own, 1, MPI_INT, 0, 0, parent));
    }
    return MPI_Finalize();
}
