// A send whose request was freed, or that was buffered, has finished with its memory once its
// session or the world is finalized. Neither waits for the other's sends.
//
// ranks: 2
// env: METHANE_SINGLE_COPY=off
// env: METHANE_EAGER=off
// env: METHANE_SHM=off

#include <string.h>
#include <unistd.h>

#include "check.h"

enum { LONG = 8 << 20 };

static char *filled(char value) {
    return memset(allocate(LONG, 1), value, LONG);
}

static void send_and_free(const char *data, int tag, MPI_Comm comm) {
    MPI_Request request;
    MPI_Isend(data, LONG, MPI_CHAR, 1, tag, comm, &request);
    MPI_Request_free(&request);
}

static void discard(char *data) {
    free(memset(data, 0, LONG));
}

static void check_and_free(char *room, char value) {
    for (int i = 0; i < LONG; i++) {
        CHECK_EQ(room[i], value);
    }
    free(room);
}

static void receive_late(MPI_Comm comm, char value) {
    char *room = filled(0);
    usleep(50 * 1000);
    MPI_Recv(room, LONG, MPI_CHAR, 0, 0, comm, MPI_STATUS_IGNORE);
    check_and_free(room, value);
}

static MPI_Comm open_session(MPI_Session *session, const char *name) {
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, session);
    MPI_Group_from_session_pset(*session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, name, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    return comm;
}

// The receiver takes the world's message only after the sender has closed the session.
static void a_session_closes_within_the_world(int me) {
    MPI_Session session;
    MPI_Comm comm = open_session(&session, "inner"), copy;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    char *inner = filled(1), *outer = filled(2);
    if (me == 0) {
        send_and_free(outer, 0, copy);
        MPI_Comm_free(&copy);
        send_and_free(inner, 0, comm);
    } else {
        receive_late(comm, 1);
    }
    // A network holds back the end of a burst.
    for (int i = 0; i < 20; i++) {
        CHECK_OK(MPI_Bcast(&i, 1, MPI_INT, 0, comm));
    }
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
    discard(inner);
    MPI_Barrier(MPI_COMM_WORLD);
    if (me == 1) {
        receive_late(copy, 2);
        MPI_Comm_free(&copy);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    free(outer);
}

// Both sides free their requests, and a second message is never received.
static void close_the_world(int me) {
    char *memory = filled(me == 0 ? 3 : 0);
    if (me == 0) {
        send_and_free(memory, 0, MPI_COMM_WORLD);
        send_and_free(memory, 1, MPI_COMM_WORLD);
    } else {
        MPI_Request request;
        MPI_Irecv(memory, LONG, MPI_CHAR, 0, 0, MPI_COMM_WORLD, &request);
        MPI_Request_free(&request);
    }
    MPI_Finalize();
    me == 0 ? discard(memory) : check_and_free(memory, 3);
}

int main(void) {
    MPI_Init(NULL, NULL);
    int me = rank_in(MPI_COMM_WORLD);
    a_session_closes_within_the_world(me);

    MPI_Session session;
    MPI_Comm comm = open_session(&session, "last"), gone;
    MPI_Comm_dup(comm, &gone);
    char *data = filled(4);
    if (me == 0) {
        send_and_free(data, 0, gone);
        MPI_Comm_free(&gone);
        MPI_Comm_attach_buffer(comm, MPI_BUFFER_AUTOMATIC, 0);
        MPI_Bsend(data, LONG, MPI_CHAR, 1, 0, comm);
    }
    close_the_world(me);
    if (me == 1) {
        receive_late(gone, 4);
        receive_late(comm, 4);
    }
    MPI_Session_finalize(&session);
    discard(data);
}
