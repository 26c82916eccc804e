// A send that no receive has matched can be cancelled after its receiver has freed the
// communicator, whether it came before that or after.
//
// ranks: 1 2
// env: METHANE_EAGER=off
// env: METHANE_SINGLE_COPY=off
// env: METHANE_SHM=off

#include "ring.h"

enum { SHORT = 1, MEDIUM = 1 << 13, LONG = 1 << 19 };

typedef enum { FREED_FIRST, SENT_FIRST } Order;

typedef int Send(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

// Rank 0 sends to the last rank, which may be itself. Says whether the send was cancelled.
static int send_in_vain(Send *send, int count, Order order, int cancels) {
    int last = size_of(WORLD) - 1, *data = pattern(count, me()), cancelled = cancels;
    MPI_Comm comm;
    MPI_Request request;
    MPI_Status status;
    MPI_Comm_dup(WORLD, &comm);
    if (me() != 0 && order == FREED_FIRST) {
        MPI_Comm_free(&comm);
    }
    MPI_Barrier(WORLD);
    if (me() == 0) {
        send(data, count, MPI_INT, last, 0, comm, &request);
    }
    if (me() == last && comm != MPI_COMM_NULL) {
        MPI_Probe(0, 0, comm, MPI_STATUS_IGNORE);
    }
    if (comm != MPI_COMM_NULL) {
        MPI_Comm_free(&comm);
    }
    // The receiver's answer has time to come.
    MPI_Barrier(WORLD);
    MPI_Barrier(WORLD);
    if (me() == 0) {
        if (cancels) {
            MPI_Cancel(&request);
        }
        CHECK_OK(MPI_Wait(&request, &status));
        MPI_Test_cancelled(&status, &cancelled);
    }
    free(data);
    return cancelled;
}

int main(void) {
    MPI_Init(NULL, NULL);
    for (Order order = FREED_FIRST; order <= SENT_FIRST; order++) {
        for (int cancels = 0; cancels < 2; cancels++) {
            CHECK_EQ(send_in_vain(MPI_Issend, SHORT, order, cancels), cancels);
            CHECK_EQ(send_in_vain(MPI_Issend, MEDIUM, order, cancels), cancels);
            CHECK_EQ(send_in_vain(MPI_Isend, LONG, order, cancels), cancels);
        }
    }
    MPI_Finalize();
}
