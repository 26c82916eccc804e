// Messages from a rank to itself, whether they pass through a frame or are handed over.
// ranks: 1

#include "check.h"

enum { MOST = 90000, TAG = 5, UNTOUCHED = -1 };

static int sent[2 * MOST], received[2 * MOST];

static void prepare(void) {
    for (int i = 0; i < LENGTH(sent); i++) {
        sent[i] = i;
        received[i] = UNTOUCHED;
    }
}

static MPI_Datatype spaced(int count, int stride) {
    MPI_Datatype type;
    MPI_Type_vector(count, 1, stride, MPI_INT, &type);
    MPI_Type_commit(&type);
    return type;
}

static void expect_count(const MPI_Status *status, int count) {
    int found;
    MPI_Get_elements(status, MPI_INT, &found);
    CHECK_EQ(found, count);
}

typedef enum { RECEIVE_FIRST, SEND_FIRST, PROBED, SYNCHRONOUS, MANNERS } Manner;

static void with_gaps_at_either_end(int count, Manner manner, int from_stride, int to_stride) {
    MPI_Datatype from = spaced(count, from_stride), to = spaced(count, to_stride);
    MPI_Request request;
    MPI_Status status;
    prepare();
    if (manner == RECEIVE_FIRST || manner == SYNCHRONOUS) {
        MPI_Irecv(received, 1, to, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_SELF, &request);
        CHECK_OK((manner == SYNCHRONOUS ? MPI_Ssend : MPI_Send)(sent, 1, from, 0, TAG, MPI_COMM_SELF));
        CHECK_OK(MPI_Wait(&request, &status));
    } else {
        MPI_Isend(sent, 1, from, 0, TAG, MPI_COMM_SELF, &request);
        if (manner == PROBED) {
            int is_there;
            MPI_Iprobe(0, TAG, MPI_COMM_SELF, &is_there, &status);
            CHECK(is_there);
            expect_count(&status, count);
        }
        CHECK_OK(MPI_Recv(received, 1, to, 0, TAG, MPI_COMM_SELF, &status));
        CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    }
    CHECK_EQ(status.MPI_SOURCE, 0);
    CHECK_EQ(status.MPI_TAG, TAG);
    expect_count(&status, count);
    for (int i = 0; i < LENGTH(received); i++) {
        int is_written = i % to_stride == 0 && i / to_stride < count;
        CHECK_EQ(received[i], is_written ? i / to_stride * from_stride : UNTOUCHED);
    }
    MPI_Type_free(&from);
    MPI_Type_free(&to);
}

static void too_long_for_its_receive(int count) {
    prepare();
    CHECK_CLASS(MPI_Sendrecv(sent, count, MPI_INT, 0, TAG, received, count - 1, MPI_INT, 0, TAG,
                             MPI_COMM_SELF, MPI_STATUS_IGNORE),
                MPI_ERR_TRUNCATE);
    CHECK_EQ(received[count - 2], count - 2);
    CHECK_EQ(received[count - 1], UNTOUCHED);
}

// Sends and receives are started in a random order, and the nth message must fill the nth receive.
static void none_overtakes_another(const int *counts, int kinds) {
    enum { MESSAGES = 12 };
    static int rooms[MESSAGES][MOST];
    MPI_Request sends[MESSAGES], receives[MESSAGES];
    MPI_Status statuses[MESSAGES];
    int lengths[MESSAGES];
    for (int s = 0, r = 0; s < MESSAGES || r < MESSAGES;) {
        if (r == MESSAGES || (s < MESSAGES && rand() % 2)) {
            lengths[s] = counts[rand() % kinds];
            MPI_Isend(sent + s, lengths[s], MPI_INT, 0, TAG, MPI_COMM_SELF, &sends[s]);
            s++;
        } else {
            MPI_Irecv(rooms[r], MOST, MPI_INT, 0, TAG, MPI_COMM_SELF, &receives[r]);
            r++;
        }
    }
    CHECK_OK(MPI_Waitall(MESSAGES, receives, statuses));
    CHECK_OK(MPI_Waitall(MESSAGES, sends, MPI_STATUSES_IGNORE));
    for (int m = 0; m < MESSAGES; m++) {
        expect_count(&statuses[m], lengths[m]);
        CHECK(memcmp(rooms[m], sent + m, lengths[m] * sizeof(int)) == 0);
    }
}

int main(void) {
    static const int counts[] = {2, 1024, 1025, 5000, MOST};
    MPI_Init(NULL, NULL);
    return_errors();
    for (int i = 0; i < LENGTH(counts); i++) {
        for (Manner manner = RECEIVE_FIRST; manner < MANNERS; manner++) {
            for (int strides = 0; strides < 4; strides++) {
                with_gaps_at_either_end(counts[i], manner, 1 + strides % 2, 1 + strides / 2);
            }
        }
        too_long_for_its_receive(counts[i]);
    }
    for (int round = 0; round < 100; round++) {
        none_overtakes_another(counts, LENGTH(counts));
    }
    return MPI_Finalize();
}
