// A cancelled send either arrives whole or is never seen, and one that has not finished and that
// no receive matches is always cancelled.
//
// ranks: 1 2
// env: METHANE_EAGER=off

#include "ring.h"

enum { SHORT = 1, LONG = 1 << 19, ROOM = LONG * sizeof(int) + MPI_BSEND_OVERHEAD };

typedef int Send(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

static const struct Mode {
    Send *send;
    int is_persistent, is_synchronous;
} MODES[] = {
    {MPI_Isend, 0, 0},     {MPI_Ibsend, 0, 0},     {MPI_Issend, 0, 1},
    {MPI_Send_init, 1, 0}, {MPI_Bsend_init, 1, 0}, {MPI_Ssend_init, 1, 1},
};

// Says whether the cancellation succeeded.
static int send_and_cancel(struct Mode mode, int count) {
    int *data = pattern(count, me()), cancelled;
    MPI_Request request;
    MPI_Status status;
    mode.send(data, count, MPI_INT, next(), 0, WORLD, &request);
    if (mode.is_persistent) {
        MPI_Start(&request);
    }
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    if (mode.is_persistent) {
        MPI_Request_free(&request);
    }
    free(data);
    MPI_Test_cancelled(&status, &cancelled);
    return cancelled;
}

static int of_previous(int mine) {
    MPI_Sendrecv_replace(&mine, 1, MPI_INT, next(), 1, previous(), 1, WORLD, MPI_STATUS_IGNORE);
    return mine;
}

static void with_no_receive(struct Mode mode, int count) {
    int cancelled = send_and_cancel(mode, count), has_come;
    CHECK(cancelled || (count == SHORT && !mode.is_synchronous && !getenv("METHANE_EAGER")));
    int was_cancelled = of_previous(cancelled);
    MPI_Iprobe(previous(), 0, WORLD, &has_come, MPI_STATUS_IGNORE);
    CHECK_EQ(has_come, !was_cancelled);
    if (has_come) {
        int value;
        MPI_Recv(&value, SHORT, MPI_INT, previous(), 0, WORLD, MPI_STATUS_IGNORE);
        check_pattern(&value, SHORT, previous());
    }
    MPI_Barrier(WORLD);
}

static void with_a_receive(struct Mode mode, int count) {
    int *room = allocate(count, sizeof(int));
    MPI_Request receive;
    MPI_Irecv(room, count, MPI_INT, previous(), 0, WORLD, &receive);
    MPI_Barrier(WORLD);
    if (of_previous(send_and_cancel(mode, count))) {
        // Its envelope had not left.
        MPI_Cancel(&receive);
        MPI_Wait(&receive, MPI_STATUS_IGNORE);
        CHECK_EQ(room[0], 0);
    } else {
        MPI_Wait(&receive, MPI_STATUS_IGNORE);
        check_pattern(room, count, previous());
    }
    free(room);
}

// The receive is cancelled, and the send with it.
static void exchange_with_nobody(int to, int from) {
    int *data = pattern(LONG, me()), cancelled, has_come;
    MPI_Request request;
    MPI_Status status;
    MPI_Isendrecv_replace(data, LONG, MPI_INT, to, 2, from, 3, WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    CHECK(of_previous(cancelled));
    MPI_Iprobe(previous(), 2, WORLD, &has_come, MPI_STATUS_IGNORE);
    CHECK(!has_come);
    MPI_Barrier(WORLD);
    free(data);
}

int main(void) {
    // It has room for one long message, so a cancelled one must give its room back.
    char *room = allocate(ROOM, 1);
    MPI_Init(NULL, NULL);
    MPI_Buffer_attach(room, ROOM);
    for (int which = 0; which < LENGTH(MODES); which++) {
        with_no_receive(MODES[which], SHORT);
        with_no_receive(MODES[which], LONG);
        with_a_receive(MODES[which], SHORT);
        with_a_receive(MODES[which], LONG);
    }
    exchange_with_nobody(next(), previous());
    exchange_with_nobody(MPI_PROC_NULL, previous());
    exchange_with_nobody(next(), MPI_PROC_NULL);
    // A receiver that is finalising still answers.
    if (me() == 0) {
        CHECK(send_and_cancel(MODES[1], LONG));
    }
    MPI_Finalize();
    free(room);
}
