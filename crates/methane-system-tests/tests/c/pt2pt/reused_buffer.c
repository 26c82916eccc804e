// The room of a buffered message is free once the receiver has acknowledged it, even if the helper
// thread is just then finishing the send.
//
// ranks: 2

#include <unistd.h>

#include "check.h"

enum { LONG = 40 << 20, ROOM = LONG + MPI_BSEND_OVERHEAD, ROUNDS = 30 };

int main(void) {
    char *data = allocate(LONG, 1), *room = allocate(ROOM, 1);
    MPI_Init(NULL, NULL);
    MPI_Buffer_attach(room, ROOM);
    for (int round = 0; round < ROUNDS; round++) {
        if (rank_in(MPI_COMM_WORLD) == 0) {
            data[LONG - 1] = (char)round;
            CHECK_OK(MPI_Bsend(data, LONG, MPI_CHAR, 1, 0, MPI_COMM_WORLD));
            usleep(round * 400);
            MPI_Recv(NULL, 0, MPI_CHAR, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        } else {
            MPI_Recv(data, LONG, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            CHECK_EQ(data[LONG - 1], (char)round);
            MPI_Send(NULL, 0, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
        }
    }
    MPI_Finalize();
    free(data);
    free(room);
}
