// The four send modes, in their blocking, nonblocking and persistent forms, at sizes that take
// every protocol; and the exchanges that send and receive at once.
//
// ranks: 1 2 3
// env: METHANE_SINGLE_COPY=off

#include "ring.h"

typedef int Blocking(const void *, int, MPI_Datatype, int, int, MPI_Comm);
typedef int Requesting(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

static const struct Mode {
    Blocking *blocking;
    Requesting *nonblocking, *persistent;
} MODES[] = {
    {MPI_Send, MPI_Isend, MPI_Send_init},
    {MPI_Ssend, MPI_Issend, MPI_Ssend_init},
    {MPI_Rsend, MPI_Irsend, MPI_Rsend_init},
    {MPI_Bsend, MPI_Ibsend, MPI_Bsend_init},
};

static void pass_round_the_ring(const struct Mode *mode, int count) {
    int *sent = pattern(count, me()), *received = allocate((size_t)count, sizeof(int));
    MPI_Request receive, send, persistent;
    MPI_Recv_init(received, count + 1, MPI_INT, previous(), 7, WORLD, &receive);
    mode->persistent(sent, count, MPI_INT, next(), 7, WORLD, &persistent);

    for (int round = 0; round < 4; round++) {
        memset(received, 0, (size_t)count * sizeof(int));
        MPI_Start(&receive);
        wait_for_next();
        if (round == 0) {
            mode->blocking(sent, count, MPI_INT, next(), 7, WORLD);
        } else if (round == 1) {
            mode->nonblocking(sent, count, MPI_INT, next(), 7, WORLD, &send);
            MPI_Wait(&send, MPI_STATUS_IGNORE);
            CHECK(send == MPI_REQUEST_NULL);
        } else {
            MPI_Startall(1, &persistent);
            MPI_Wait(&persistent, MPI_STATUS_IGNORE);
        }
        MPI_Status status;
        MPI_Wait(&receive, &status);
        check_status(&status, previous(), 7, count);
        check_pattern(received, count, previous());
        CHECK_EQ(received[count], 0);
    }

    MPI_Request_free(&receive);
    MPI_Request_free(&persistent);
    CHECK(receive == MPI_REQUEST_NULL && persistent == MPI_REQUEST_NULL);
    free(sent);
    free(received);
}

static void exchange(int count, int in_place, int blocking) {
    int *sent = pattern(count, me()), *other = allocate((size_t)count, sizeof(int));
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status status;
    if (in_place && blocking) {
        MPI_Sendrecv_replace(sent, count, MPI_INT, next(), 1, previous(), 1, WORLD, &status);
    } else if (in_place) {
        MPI_Isendrecv_replace(sent, count, MPI_INT, next(), 1, previous(), 1, WORLD, &request);
    } else if (blocking) {
        MPI_Sendrecv_c(sent, count, MPI_INT, next(), 1, other, count, MPI_INT, previous(), 1, WORLD,
                       &status);
    } else {
        MPI_Isendrecv(sent, count, MPI_INT, next(), 1, other, count, MPI_INT, previous(), 1, WORLD,
                      &request);
    }
    if (!blocking) {
        MPI_Wait(&request, &status);
    }
    check_status(&status, previous(), 1, count);
    check_pattern(in_place ? sent : other, count, previous());
    free(sent);
    free(other);
}

static void a_synchronous_send_waits_for_its_receive(void) {
    int done;
    MPI_Request request;
    MPI_Issend(NULL, 0, MPI_INT, previous(), 2, WORLD, &request);
    for (int attempt = 0; attempt < 20; attempt++) {
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        CHECK(!done);
    }
    wait_for_next();
    MPI_Recv(NULL, 0, MPI_INT, next(), 2, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void nobody_is_a_peer_too(const struct Mode *mode) {
    int value = 5;
    MPI_Request requests[4];
    MPI_Status statuses[4];
    mode->blocking(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    MPI_Recv(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &statuses[0]);
    check_status(&statuses[0], MPI_PROC_NULL, MPI_ANY_TAG, 0);

    mode->persistent(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[0]);
    MPI_Recv_init(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[1]);
    MPI_Irecv(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[2]);
    mode->nonblocking(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[3]);
    MPI_Startall(2, requests);
    MPI_Waitall(4, requests, statuses);
    check_status(&statuses[1], MPI_PROC_NULL, MPI_ANY_TAG, 0);
    check_status(&statuses[2], MPI_PROC_NULL, MPI_ANY_TAG, 0);
    CHECK_EQ(value, 5);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

int main(void) {
    static const int counts[] = {0, 1, 13, 1025, 70001};
    MPI_Init(NULL, NULL);
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    for (int i = 0; i < LENGTH(counts); i++) {
        for (int mode = 0; mode < LENGTH(MODES); mode++) {
            pass_round_the_ring(&MODES[mode], counts[i]);
        }
        for (int form = 0; form < 4; form++) {
            exchange(counts[i], form / 2, form % 2);
        }
    }
    for (int mode = 0; mode < LENGTH(MODES); mode++) {
        nobody_is_a_peer_too(&MODES[mode]);
    }
    a_synchronous_send_waits_for_its_receive();
    MPI_Finalize();
}
