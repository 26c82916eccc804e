// A parent's freed send reaches a child that has freed its communicator with the receive pending.
//
// ranks: 1
// env: METHANE_SINGLE_COPY=off

#include <unistd.h>

#include "check.h"

enum { SIZE = 8 << 20 };

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm inter;
    MPI_Request request;
    char *data = allocate(SIZE, 1);
    MPI_Comm_get_parent(&inter);
    if (inter == MPI_COMM_NULL) {
        MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, &inter,
                       MPI_ERRCODES_IGNORE);
        usleep(100 * 1000);
        MPI_Isend(memset(data, 7, SIZE), SIZE, MPI_CHAR, 0, 0, inter, &request);
        MPI_Request_free(&request);
    } else {
        MPI_Irecv(data, SIZE, MPI_CHAR, 0, 0, inter, &request);
        MPI_Comm_free(&inter);
        CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
        CHECK(memchr(data, 0, SIZE) == NULL);
    }
    MPI_Finalize();
    free(memset(data, 0, SIZE));
}
