// A partitioned send completes while its receiver, having started, stays outside MPI.
//
// ranks: 2

#include <unistd.h>

#include "check.h"

enum { ROUNDS = 2, PATIENCE_MS = 30000 };

static void tell(const char *name) {
    FILE *file = fopen(name, "w");
    CHECK(file != NULL);
    fclose(file);
}

static void await(const char *name, int partitions, int round) {
    for (int waited = 0; unlink(name) != 0; waited++) {
        if (waited == PATIENCE_MS) {
            FAIL("round %d of %d partitions is not %s", round, partitions, name);
        }
        usleep(1000);
    }
}

static void send_rounds(char *data, int partitions, int len) {
    MPI_Request request = MPI_REQUEST_NULL;
    for (int round = 1; round <= ROUNDS; round++) {
        await("started", partitions, round);
        // Only now, so that the first round is started unpaired.
        if (round == 1) {
            MPI_Psend_init(data, partitions, len, MPI_CHAR, 1, 0, MPI_COMM_WORLD, MPI_INFO_NULL,
                           &request);
        }
        memset(data, round, (size_t)partitions * len);
        MPI_Start(&request);
        MPI_Pready_range(0, partitions - 1, request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        tell("sent");
    }
    MPI_Request_free(&request);
}

static void receive_rounds(char *room, int partitions, int len) {
    MPI_Request request;
    MPI_Precv_init(room, partitions, len, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    for (int round = 1; round <= ROUNDS; round++) {
        MPI_Start(&request);
        tell("started");
        await("sent", partitions, round);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        for (int i = 0; i < partitions * len; i++) {
            CHECK_EQ(room[i], round);
        }
    }
    MPI_Request_free(&request);
}

static void transfer(int rank, int partitions, int len) {
    char *bytes = allocate(partitions, len);
    (rank == 0 ? send_rounds : receive_rounds)(bytes, partitions, len);
    free(bytes);
}

int main(void) {
    MPI_Init(NULL, NULL);
    int rank = rank_in(MPI_COMM_WORLD);
    transfer(rank, 2, 4 << 20);
    // Short partitions use up the sender's credit, by their bytes or by their number alone.
    transfer(rank, 2048, 4096);
    transfer(rank, 16380, 1);
    return MPI_Finalize();
}
