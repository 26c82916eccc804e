// Wildcards, the order of messages, probes, matched probes and truncation.
//
// ranks: 1 3

#include "ring.h"

enum { MESSAGES = 12, LARGE = 50000 };

static int count_of(int message) { return message % 3 == 1 ? LARGE : message; }

// Receives the next message, finding it in one of five ways.
static void receive_next(int way, int *data, MPI_Status *status) {
    int found = 0;
    MPI_Message message;
    MPI_Request request;
    if (way == 0) {
        MPI_Recv(data, LARGE, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, status);
    } else if (way == 1) {
        MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, status);
    } else if (way == 2) {
        while (!found) {
            MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &found, status);
        }
    } else if (way == 3) {
        MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, status);
        MPI_Iprobe(status->MPI_SOURCE, status->MPI_TAG, WORLD, &found, MPI_STATUS_IGNORE);
        CHECK(!found);
        MPI_Mrecv(data, LARGE, MPI_INT, &message, MPI_STATUS_IGNORE);
        CHECK(message == MPI_MESSAGE_NULL);
    } else {
        while (!found) {
            MPI_Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &found, &message, MPI_STATUS_IGNORE);
        }
        MPI_Imrecv(data, LARGE, MPI_INT, &message, &request);
        MPI_Wait(&request, status);
    }
    if (way == 1 || way == 2) {
        MPI_Recv(data, LARGE, MPI_INT, status->MPI_SOURCE, status->MPI_TAG, WORLD,
                 MPI_STATUS_IGNORE);
    }
}

static void each_sender_keeps_its_order(void) {
    int *sent = pattern(LARGE, me()), *received = allocate(LARGE, sizeof(int));
    int *expected = allocate((size_t)size_of(WORLD), sizeof(int));
    MPI_Request sends[MESSAGES];
    for (int message = 0; message < MESSAGES; message++) {
        MPI_Isend(sent, count_of(message), MPI_INT, 0, message, WORLD, &sends[message]);
    }
    for (int i = 0; me() == 0 && i < MESSAGES * size_of(WORLD); i++) {
        MPI_Status status;
        receive_next(i % 5, received, &status);
        int message = expected[status.MPI_SOURCE]++;
        check_status(&status, status.MPI_SOURCE, message, count_of(message));
        check_pattern(received, count_of(message), status.MPI_SOURCE);
    }
    MPI_Waitall(MESSAGES, sends, MPI_STATUSES_IGNORE);
    for (int rank = 1; rank < size_of(WORLD); rank++) {
        MPI_Sendrecv(NULL, 0, MPI_INT, me() == 0 ? rank : MPI_PROC_NULL, 0, NULL, 0, MPI_INT,
                     me() == rank ? 0 : MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
    }
    free(sent);
    free(received);
    free(expected);
}

static void truncation_writes_no_further(int count) {
    int *sent = pattern(count, me()), *received = allocate((size_t)count, sizeof(int));
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Isend(sent, count, MPI_INT, next(), 0, WORLD, &requests[0]);
    CHECK_CLASS(MPI_Recv(received, count - 1, MPI_INT, previous(), 0, WORLD, statuses),
                MPI_ERR_TRUNCATE);
    CHECK_EQ(statuses[0].MPI_SOURCE, previous());
    CHECK_OK(MPI_Wait(&requests[0], MPI_STATUS_IGNORE));

    MPI_Isend(sent, count, MPI_INT, next(), 0, WORLD, &requests[0]);
    MPI_Irecv(received, count - 1, MPI_INT, previous(), 0, WORLD, &requests[1]);
    CHECK_EQ(MPI_Waitall(2, requests, statuses), MPI_ERR_IN_STATUS);
    CHECK_OK(statuses[0].MPI_ERROR);
    CHECK_CLASS(statuses[1].MPI_ERROR, MPI_ERR_TRUNCATE);
    CHECK_EQ(received[count - 1], 0);
    free(sent);
    free(received);
}

static void probing_nobody_finds_an_empty_message(void) {
    int found;
    MPI_Message message;
    MPI_Status status;
    MPI_Iprobe(MPI_PROC_NULL, 3, WORLD, &found, &status);
    CHECK(found);
    check_status(&status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
    MPI_Mprobe(MPI_PROC_NULL, 3, WORLD, &message, MPI_STATUS_IGNORE);
    CHECK(message == MPI_MESSAGE_NO_PROC);
    MPI_Mrecv(&found, 1, MPI_INT, &message, &status);
    CHECK(message == MPI_MESSAGE_NULL);
    check_status(&status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
}

static void the_largest_tag_works(void) {
    int *limit, found, count;
    char bytes[3] = {0};
    MPI_Status status;
    MPI_Comm_get_attr(WORLD, MPI_TAG_UB, &limit, &found);
    CHECK(found && *limit >= 32767);
    MPI_Sendrecv_replace(bytes, 3, MPI_CHAR, 0, *limit, 0, MPI_ANY_TAG, MPI_COMM_SELF, &status);
    CHECK_EQ(status.MPI_TAG, *limit);
    MPI_Get_count(&status, MPI_SHORT, &count);
    CHECK_EQ(count, MPI_UNDEFINED);
}

int main(void) {
    MPI_Init(NULL, NULL);
    each_sender_keeps_its_order();
    probing_nobody_finds_an_empty_message();
    the_largest_tag_works();
    // Only the world returns errors: a request must remember its communicator.
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    truncation_writes_no_further(2);
    truncation_writes_no_further(LARGE);
    MPI_Finalize();
}
