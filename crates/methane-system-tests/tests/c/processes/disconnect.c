// MPI_Comm_disconnect completes the transfers whose requests were freed.
//
// ranks: 2
// env: METHANE_SHM=off
// env: METHANE_SINGLE_COPY=off

#include "check.h"

enum { SIZE = 8 << 20 };

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm comm;
    MPI_Request request;
    char *data = allocate(SIZE, 1);
    CHECK_OK(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
    int is_sender = rank_in(comm) == 0;
    if (is_sender) {
        memset(data, 7, SIZE);
        CHECK_OK(MPI_Isend(data, SIZE, MPI_CHAR, 1, 0, comm, &request));
    } else {
        CHECK_OK(MPI_Irecv(data, SIZE, MPI_CHAR, 0, 0, comm, &request));
    }
    CHECK_OK(MPI_Request_free(&request));
    CHECK_OK(MPI_Comm_disconnect(&comm));
    CHECK(comm == MPI_COMM_NULL);
    CHECK(memchr(data, 0, SIZE) == NULL);
    memset(data, 0, SIZE);
    MPI_Finalize();
    free(data);
    return 0;
}
