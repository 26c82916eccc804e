// Synchronous sends on both sides of the longest that is one frame: to a posted receive, ahead of
// their receive, into too little room, and cancelled.
//
// ranks: 1 2
// env: METHANE_EAGER=off
// env: METHANE_SHM=off

#include "ring.h"

enum { LONGEST_FRAME = (32 << 10) / sizeof(int) - 1 };

static MPI_Request start(const int *data, int count) {
    MPI_Request request;
    MPI_Issend(data, count, MPI_INT, next(), 0, WORLD, &request);
    return request;
}

static void to_a_posted_receive(const int *data, int count) {
    int *room = allocate((size_t)count + 1, sizeof *room);
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Irecv(room, count + 1, MPI_INT, previous(), 0, WORLD, &requests[0]);
    wait_for_next();
    requests[1] = start(data, count);
    CHECK_OK(MPI_Waitall(2, requests, statuses));
    check_status(&statuses[0], previous(), 0, count);
    check_pattern(room, count, previous());
    CHECK_EQ(room[count], 0);
    free(room);
}

static void ahead_of_its_receive(const int *data, int count, int fitting) {
    int *room = allocate((size_t)count + 1, sizeof *room), is_over;
    MPI_Status status;
    MPI_Request request = start(data, count);
    MPI_Probe(previous(), 0, WORLD, &status);
    check_status(&status, previous(), 0, count);
    MPI_Barrier(WORLD);
    MPI_Test(&request, &is_over, MPI_STATUS_IGNORE);
    CHECK(!is_over);
    MPI_Barrier(WORLD);
    CHECK_CLASS(MPI_Recv(room, fitting, MPI_INT, previous(), 0, WORLD, &status),
                fitting < count ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
    CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    check_pattern(room, fitting, previous());
    CHECK_EQ(room[fitting], 0);
    free(room);
}

static void cancelled(const int *data, int count) {
    int flag;
    MPI_Status status;
    MPI_Request request = start(data, count);
    MPI_Cancel(&request);
    CHECK_OK(MPI_Wait(&request, &status));
    MPI_Test_cancelled(&status, &flag);
    CHECK(flag);
    MPI_Barrier(WORLD);
    MPI_Iprobe(previous(), 0, WORLD, &flag, &status);
    CHECK(!flag);
    MPI_Barrier(WORLD);
}

int main(void) {
    static const int counts[] = {0, 1, 7, 8, 600, LONGEST_FRAME, LONGEST_FRAME + 1};
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    int *data = pattern(LONGEST_FRAME + 1, me());
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        to_a_posted_receive(data, counts[i]);
        ahead_of_its_receive(data, counts[i], counts[i]);
        ahead_of_its_receive(data, counts[i], counts[i] / 2);
        cancelled(data, counts[i]);
    }
    free(data);
    MPI_Finalize();
}
