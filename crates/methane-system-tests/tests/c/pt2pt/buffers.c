// Buffered sends, from the process's buffer and from a communicator's.
//
// ranks: 1 2

#include "ring.h"

enum { COUNT = 60000, ROOM = COUNT * sizeof(int) + MPI_BSEND_OVERHEAD };

static void send_a_copy(void) {
    int *data = pattern(COUNT, me());
    CHECK_OK(MPI_Bsend(data, COUNT, MPI_INT, next(), 0, WORLD));
    memset(data, 0, COUNT * sizeof(int));
    free(data);
}

static void receive_it(void) {
    int *data = allocate(COUNT, sizeof(int));
    MPI_Recv(data, COUNT, MPI_INT, previous(), 0, WORLD, MPI_STATUS_IGNORE);
    check_pattern(data, COUNT, previous());
    free(data);
}

int main(void) {
    char *room = allocate(ROOM, 1), *too_much = allocate(ROOM, 1), *detached;
    int size;
    MPI_Request flush;
    MPI_Init(NULL, NULL);
    return_errors();
    CHECK_CLASS(MPI_Bsend(&size, 1, MPI_INT, next(), 0, WORLD), MPI_ERR_BUFFER);

    CHECK_OK(MPI_Buffer_attach(room, ROOM));
    CHECK_CLASS(MPI_Buffer_attach(too_much, ROOM), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Bsend(too_much, ROOM + 1, MPI_BYTE, next(), 0, WORLD), MPI_ERR_BUFFER);
    for (int round = 0; round < 3; round++) {
        send_a_copy();
        CHECK_OK(MPI_Buffer_iflush(&flush));
        receive_it();
        CHECK_OK(MPI_Wait(&flush, MPI_STATUS_IGNORE));
    }
    CHECK_OK(MPI_Buffer_detach(&detached, &size));
    CHECK(detached == room && size == ROOM);

    CHECK_OK(MPI_Comm_attach_buffer(WORLD, MPI_BUFFER_AUTOMATIC, 0));
    CHECK_CLASS(MPI_Bsend(&size, 1, MPI_INT, 0, 0, MPI_COMM_SELF), MPI_ERR_BUFFER);
    send_a_copy();
    send_a_copy();
    receive_it();
    receive_it();
    CHECK_OK(MPI_Comm_flush_buffer(WORLD));
    CHECK_OK(MPI_Comm_detach_buffer(WORLD, &detached, &size));
    CHECK(detached == MPI_BUFFER_AUTOMATIC);

    // Finalizing delivers what is still buffered.
    CHECK_OK(MPI_Buffer_attach(room, ROOM));
    send_a_copy();
    receive_it();
    MPI_Finalize();
    free(room);
    free(too_much);
}
