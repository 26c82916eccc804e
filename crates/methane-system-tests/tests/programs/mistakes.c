// Makes the mistake that its argument names, under the default error handler.

#include "check.h"

int main(int argc, char **argv) {
    const char *mistake = argc > 1 ? argv[1] : "";
    int data[3] = {0}, rank;
    if (strcmp(mistake, "early") == 0) {
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    }
    MPI_Init(&argc, &argv);
    rank = rank_in(MPI_COMM_WORLD);

    if (rank == 0 && strcmp(mistake, "truncate") == 0) {
        MPI_Send(data, 3, MPI_INT, 1, 0, MPI_COMM_WORLD);
    } else if (rank == 1 && strcmp(mistake, "truncate") == 0) {
        MPI_Recv(data, 2, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (rank == 1 && strcmp(mistake, "null") == 0) {
        MPI_Comm_size(MPI_COMM_WORLD, NULL);
    } else if (rank == 1 && strcmp(mistake, "freed") == 0) {
        MPI_Comm comm;
        MPI_Request request;
        MPI_Comm_dup(MPI_COMM_SELF, &comm);
        return_errors();
        MPI_Irecv(&data[2], 1, MPI_INT, 0, 0, comm, &request);
        MPI_Send(data, 2, MPI_INT, 0, 0, comm);
        MPI_Comm_free(&comm);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else if (rank == 1 && strcmp(mistake, "abort") == 0) {
        printf("last words");
        MPI_Abort(MPI_COMM_WORLD, 42);
    }

    MPI_Finalize();
    if (rank == 1 && strcmp(mistake, "late") == 0) {
        MPI_Send(data, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
}
