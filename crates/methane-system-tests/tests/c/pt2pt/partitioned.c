// Partitions arrive one by one, however each end cuts the message, and requests pair in order.
//
// ranks: 1 2

#include "check.h"

static int to, from;

// The receiver's elements are `width` ints, each followed by a hole.
static void exchange(int total, int sent_parts, int received_parts, int width) {
    int *data = allocate(total, sizeof(int)), *room = allocate(2 * total, sizeof(int));
    MPI_Datatype element;
    MPI_Request requests[2];
    MPI_Status statuses[2] = {[1].MPI_ERROR = MPI_ERR_OTHER};
    MPI_Datatype padded;
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &padded);
    MPI_Type_contiguous(width, padded, &element);
    MPI_Type_commit(&element);
    MPI_Psend_init(data, sent_parts, total / sent_parts, MPI_INT, to, 3, MPI_COMM_WORLD,
                   MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(room, received_parts, total / received_parts / width, element, from, 3,
                   MPI_COMM_WORLD, MPI_INFO_NULL, &requests[1]);
    MPI_Type_free(&element);
    MPI_Type_free(&padded);

    for (int round = 1; round <= 2; round++) {
        int arrived, count;
        for (int i = 0; i < total; i++) {
            data[i] = round + i;
        }
        MPI_Startall(2, requests);
        MPI_Pready_range(1, sent_parts - 1, requests[0]);
        do {
            MPI_Parrived(requests[1], received_parts - 1, &arrived);
        } while (!arrived);
        CHECK_EQ(room[2 * (total - 1)], round + total - 1);
        MPI_Parrived(requests[1], 0, &arrived);
        CHECK(!arrived);
        MPI_Barrier(MPI_COMM_WORLD);

        MPI_Pready(0, requests[0]);
        MPI_Waitall(2, requests, statuses);
        MPI_Get_count(&statuses[1], MPI_INT, &count);
        CHECK_EQ(count, total);
        CHECK_EQ(statuses[1].MPI_SOURCE, from);
        CHECK_EQ(statuses[1].MPI_ERROR, MPI_SUCCESS);
        for (int i = 0; i < 2 * total; i++) {
            CHECK_EQ(room[i], i % 2 == 0 ? round + i / 2 : 0);
        }
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    free(data);
    free(room);
}

// It is the order of making that pairs them, not that of starting.
static void pairs_in_order(void) {
    int data[2] = {1, 2}, room[2] = {0}, first = 0;
    MPI_Request requests[4];
    for (int i = 0; i < 2; i++) {
        MPI_Psend_init(&data[i], 1, 1, MPI_INT, to, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[i]);
        MPI_Precv_init(&room[i], 1, 1, MPI_INT, from, 0, MPI_COMM_WORLD, MPI_INFO_NULL,
                       &requests[2 + i]);
    }
    MPI_Startall(4, requests);
    MPI_Pready_list(1, &first, requests[1]);
    MPI_Pready(0, requests[0]);
    for (int i = 0; i < 4; i++) {
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        MPI_Request_free(&requests[i]);
    }
    CHECK(room[0] == 1 && room[1] == 2);
}

enum { MOST_PARTITIONS = 1 << 24, SENDS_PER_LAP = 128 };

// Two sends are 2^31 partitions apart. Their data is received in the other order.
static void distant_sends_stay_apart(void) {
    int data[2] = {1, 2}, room[2] = {0};
    MPI_Request sends[2], receives[2], between;
    for (int i = 0; i < 2; i++) {
        MPI_Psend_init(&data[i], 1, 1, MPI_INT, to, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &sends[i]);
        MPI_Precv_init(&room[i], 1, 1, MPI_INT, from, 0, MPI_COMM_WORLD, MPI_INFO_NULL,
                       &receives[i]);
        MPI_Start(&sends[i]);
        MPI_Pready(0, sends[i]);
        MPI_Wait(&sends[i], MPI_STATUS_IGNORE);
        for (int made = 0; i == 0 && made < SENDS_PER_LAP; made++) {
            MPI_Psend_init(NULL, MOST_PARTITIONS - (made == 0), 0, MPI_INT, MPI_PROC_NULL, 0,
                           MPI_COMM_WORLD, MPI_INFO_NULL, &between);
            MPI_Request_free(&between);
        }
    }
    for (int i = 1; i >= 0; i--) {
        MPI_Start(&receives[i]);
        MPI_Wait(&receives[i], MPI_STATUS_IGNORE);
        MPI_Request_free(&receives[i]);
        MPI_Request_free(&sends[i]);
        CHECK_EQ(room[i], data[i]);
    }
}

static void mistakes_are_errors(void) {
    int data[2] = {1, 2}, room = 0;
    MPI_Request send, receive;
    MPI_Comm comm = MPI_COMM_WORLD;
    CHECK_CLASS(MPI_Precv_init(&room, 1, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, MPI_INFO_NULL, &send),
                MPI_ERR_RANK);
    MPI_Psend_init(data, 2, 1, MPI_INT, to, 0, comm, MPI_INFO_NULL, &send);
    MPI_Precv_init(&room, 1, 1, MPI_INT, from, 0, comm, MPI_INFO_NULL, &receive);
    CHECK_CLASS(MPI_Pready(0, send), MPI_ERR_REQUEST);
    CHECK_OK(MPI_Start(&send));
    CHECK_OK(MPI_Start(&receive));
    CHECK_CLASS(MPI_Request_free(&send), MPI_ERR_REQUEST);
    CHECK(send != MPI_REQUEST_NULL);
    CHECK_CLASS(MPI_Pready(0, receive), MPI_ERR_REQUEST);
    CHECK_CLASS(MPI_Pready_range(1, 2, send), MPI_ERR_ARG);
    CHECK_OK(MPI_Pready_range(0, 1, send));
    CHECK_CLASS(MPI_Pready(1, send), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Wait(&receive, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
    CHECK_OK(MPI_Wait(&send, MPI_STATUS_IGNORE));
    CHECK_EQ(room, 0);
    MPI_Request_free(&send);
    MPI_Request_free(&receive);
}

int main(void) {
    MPI_Init(NULL, NULL);
    to = from = size_of(MPI_COMM_WORLD) - 1 - rank_in(MPI_COMM_WORLD);
    distant_sends_stay_apart();
    exchange(12, 4, 3, 1);
    exchange(12, 4, 2, 2);
    exchange(120000, 3, 4, 3);
    pairs_in_order();
    return_errors();
    mistakes_are_errors();
    return MPI_Finalize();
}
