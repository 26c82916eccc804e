// Every way to wait for, test and look at requests, with null and inactive ones among them.
//
// ranks: 1 2

#include "ring.h"

enum { NONE, INACTIVE, PLAIN, PERSISTENT, REQUESTS };

// Of the calls that succeed, only MPI_Waitall writes the error field of an active request's status.
enum { UNTOUCHED = -7 };

static MPI_Request requests[REQUESTS];
static MPI_Status statuses[REQUESTS];
static int inbox[REQUESTS], indices[REQUESTS];

// Checks that nothing completes while two receives have no message.
static void post_receives(void) {
    int flag, index, count;
    inbox[PLAIN] = inbox[PERSISTENT] = 0;
    MPI_Irecv(&inbox[PLAIN], 1, MPI_INT, previous(), PLAIN, WORLD, &requests[PLAIN]);
    MPI_Start(&requests[PERSISTENT]);

    MPI_Testall(REQUESTS, requests, &flag, statuses);
    CHECK(!flag);
    MPI_Request_get_status_all(REQUESTS, requests, &flag, statuses);
    CHECK(!flag);
    MPI_Testany(REQUESTS, requests, &index, &flag, statuses);
    CHECK(!flag && index == MPI_UNDEFINED);
    MPI_Request_get_status_any(REQUESTS, requests, &index, &flag, statuses);
    CHECK(!flag && index == MPI_UNDEFINED);
    MPI_Testsome(REQUESTS, requests, &count, indices, statuses);
    CHECK_EQ(count, 0);
    MPI_Request_get_status_some(REQUESTS, requests, &count, indices, statuses);
    CHECK_EQ(count, 0);
}

static void release(int which) {
    wait_for_next();
    MPI_Send(&which, 1, MPI_INT, next(), which, WORLD);
}

static void check_received(int which, const MPI_Status *status) {
    check_status(status, previous(), which, 1);
    CHECK_EQ(inbox[which], which);
}

static void check_nothing_is_active(void) {
    int flag, index, count;
    CHECK(requests[PLAIN] == MPI_REQUEST_NULL && requests[PERSISTENT] != MPI_REQUEST_NULL);
    MPI_Waitany(REQUESTS, requests, &index, statuses);
    CHECK_EQ(index, MPI_UNDEFINED);
    check_empty(statuses);
    MPI_Testany(REQUESTS, requests, &index, &flag, statuses);
    CHECK(flag && index == MPI_UNDEFINED);
    MPI_Waitsome(REQUESTS, requests, &count, indices, statuses);
    CHECK_EQ(count, MPI_UNDEFINED);
    MPI_Testsome(REQUESTS, requests, &count, indices, statuses);
    CHECK_EQ(count, MPI_UNDEFINED);
    for (int i = 0; i < REQUESTS; i++) {
        MPI_Test(&requests[i], &flag, &statuses[i]);
        CHECK(flag);
        check_empty(&statuses[i]);
    }
}

enum Way { WAIT, TEST, LOOK, WAITANY, TESTANY, LOOKANY, WAITSOME, TESTSOME, LOOKSOME, WAYS };

// Whether the one request that can complete has done so.
static int try_one(enum Way way, int which) {
    int done = 1;
    indices[0] = way <= LOOK ? which : -1;
    switch (way) {
    case WAIT: MPI_Wait(&requests[which], statuses); break;
    case TEST: MPI_Test(&requests[which], &done, statuses); break;
    case LOOK: MPI_Request_get_status(requests[which], &done, statuses); break;
    case WAITANY: MPI_Waitany(REQUESTS, requests, indices, statuses); break;
    case TESTANY: MPI_Testany(REQUESTS, requests, indices, &done, statuses); break;
    case LOOKANY: MPI_Request_get_status_any(REQUESTS, requests, indices, &done, statuses); break;
    case WAITSOME: MPI_Waitsome(REQUESTS, requests, &done, indices, statuses); break;
    case TESTSOME: MPI_Testsome(REQUESTS, requests, &done, indices, statuses); break;
    default: MPI_Request_get_status_some(REQUESTS, requests, &done, indices, statuses);
    }
    CHECK(done == 0 || (done == 1 && indices[0] == which));
    return done;
}

static void one_at_a_time(enum Way way) {
    post_receives();
    for (int which = PERSISTENT; which >= PLAIN; which--) {
        release(which);
        statuses->MPI_ERROR = UNTOUCHED;
        while (!try_one(way, which)) {
        }
        CHECK_EQ(statuses->MPI_ERROR, UNTOUCHED);
        check_received(which, statuses);
        if (way == LOOK || way == LOOKANY || way == LOOKSOME) {
            MPI_Wait(&requests[which], statuses);
            check_received(which, statuses);
        }
    }
    check_nothing_is_active();
}

static void all_at_once(enum Way way) {
    int done = 0;
    post_receives();
    release(PLAIN);
    while (!try_one(LOOK, PLAIN)) {
    }
    MPI_Testall(REQUESTS, requests, &done, statuses);
    CHECK(!done && requests[PLAIN] != MPI_REQUEST_NULL);
    release(PERSISTENT);
    statuses[PLAIN].MPI_ERROR = UNTOUCHED;
    while (way == LOOK && !done) {
        MPI_Request_get_status_all(REQUESTS, requests, &done, statuses);
    }
    while (way == TEST && !done) {
        MPI_Testall(REQUESTS, requests, &done, statuses);
    }
    if (way != TEST) {
        MPI_Waitall(REQUESTS, requests, way == LOOK ? MPI_STATUSES_IGNORE : statuses);
    }
    CHECK_EQ(statuses[PLAIN].MPI_ERROR, way == WAIT ? MPI_SUCCESS : UNTOUCHED);
    check_empty(&statuses[NONE]);
    check_empty(&statuses[INACTIVE]);
    check_received(PLAIN, &statuses[PLAIN]);
    check_received(PERSISTENT, &statuses[PERSISTENT]);
    check_nothing_is_active();
}

static void cancelled_receives_take_nothing(void) {
    post_receives();
    for (int which = PLAIN; which <= PERSISTENT; which++) {
        int cancelled;
        MPI_Cancel(&requests[which]);
        MPI_Wait(&requests[which], statuses);
        MPI_Test_cancelled(statuses, &cancelled);
        CHECK(cancelled);
    }
    one_at_a_time(WAIT);
}

static void a_send_to_self_is_cancelled_at_once(int count) {
    int *sent = pattern(count, me()), over, cancelled, found;
    MPI_Request request;
    MPI_Issend(sent, count, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
    MPI_Cancel(&request);
    MPI_Test(&request, &over, statuses);
    MPI_Test_cancelled(statuses, &cancelled);
    MPI_Iprobe(0, 0, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
    CHECK(over && cancelled && !found);
    free(sent);
}

// The message is sent only after the first look, which finds the other request complete.
static void a_complete_request_starves_no_other(void) {
    int sent = 7, received = 0, completed, indices[2];
    MPI_Request pair[2];
    MPI_Isend(&sent, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &pair[0]);
    MPI_Irecv(&received, 1, MPI_INT, previous(), 77, WORLD, &pair[1]);
    MPI_Request_get_status_some(2, pair, &completed, indices, MPI_STATUSES_IGNORE);
    CHECK_EQ(completed, 1);
    MPI_Barrier(WORLD);
    MPI_Send(&sent, 1, MPI_INT, next(), 77, WORLD);
    while (completed < 2) {
        MPI_Request_get_status_some(2, pair, &completed, indices, MPI_STATUSES_IGNORE);
    }
    CHECK_EQ(received, sent);
    MPI_Waitall(2, pair, MPI_STATUSES_IGNORE);
}

static void a_freed_send_still_arrives(void) {
    enum { COUNT = 100000 };
    int *sent = pattern(COUNT, me()), *received = allocate(COUNT, sizeof(int));
    MPI_Request request;
    MPI_Isend(sent, COUNT, MPI_INT, next(), 9, WORLD, &request);
    MPI_Request_free(&request);
    MPI_Recv(received, COUNT, MPI_INT, previous(), 9, WORLD, MPI_STATUS_IGNORE);
    check_pattern(received, COUNT, previous());
    wait_for_next();
    free(sent);
    free(received);
}

int main(void) {
    MPI_Init(NULL, NULL);
    requests[NONE] = MPI_REQUEST_NULL;
    MPI_Send_init(inbox, 1, MPI_INT, 0, 0, WORLD, &requests[INACTIVE]);
    MPI_Recv_init(&inbox[PERSISTENT], 1, MPI_INT, previous(), PERSISTENT, WORLD,
                  &requests[PERSISTENT]);
    for (enum Way way = WAIT; way < WAYS; way++) {
        one_at_a_time(way);
    }
    for (enum Way way = WAIT; way <= LOOK; way++) {
        all_at_once(way);
    }
    cancelled_receives_take_nothing();
    a_send_to_self_is_cancelled_at_once(1);
    a_send_to_self_is_cancelled_at_once(100000);
    a_complete_request_starves_no_other();
    a_freed_send_still_arrives();
    CHECK_OK(MPI_Waitall(0, NULL, NULL));
    MPI_Request_free(&requests[INACTIVE]);
    MPI_Request_free(&requests[PERSISTENT]);
    MPI_Finalize();
}
