// Senders outrun a receiver that wants their last message first.
//
// ranks: 3

#include "ring.h"

enum { MESSAGES = 8000, COUNT = 200, FLOOD = 1, LAST = 2 };

int main(void) {
    MPI_Init(NULL, NULL);
    int *data = pattern(MESSAGES + COUNT, me());
    if (me() == 0) {
        for (int sender = 1; sender < size_of(WORLD); sender++) {
            MPI_Recv(NULL, 0, MPI_INT, sender, LAST, WORLD, MPI_STATUS_IGNORE);
            for (int i = 0; i < MESSAGES; i++) {
                MPI_Recv(data, COUNT, MPI_INT, sender, FLOOD, WORLD, MPI_STATUS_IGNORE);
                CHECK_EQ(data[0], i * 31 + sender + 1);
                CHECK_EQ(data[COUNT - 1], data[0] + (COUNT - 1) * 31);
            }
        }
    } else {
        MPI_Request *requests = allocate(MESSAGES, sizeof *requests);
        for (int i = 0; i < MESSAGES; i++) {
            MPI_Isend(&data[i], COUNT, MPI_INT, 0, FLOOD, WORLD, &requests[i]);
        }
        MPI_Send(NULL, 0, MPI_INT, 0, LAST, WORLD);
        MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
        free(requests);
    }
    free(data);
    MPI_Finalize();
}
