#include "job.h"

void start_job(int argc, char **argv) {
    read_arguments(argc, argv);
    int wanted = suite_is("threads") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    int provided;
    MPI_Init_thread(&argc, &argv, wanted, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    require(provided >= wanted, "the thread level is not provided");
    require(ranks >= 2, "the world has only one rank");
}

int end_job(void) {
    MPI_Finalize();
    return exit_status();
}

// By plain messages, so that every library is timed with the same pattern around its work.
double greatest(double value) {
    enum { TAG = 32000 };
    if (rank != 0) {
        MPI_Send(&value, 1, MPI_DOUBLE, 0, TAG, MPI_COMM_WORLD);
        MPI_Recv(&value, 1, MPI_DOUBLE, 0, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        return value;
    }
    for (int other = 1; other < ranks; other++) {
        double theirs;
        MPI_Recv(&theirs, 1, MPI_DOUBLE, other, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        value = theirs > value ? theirs : value;
    }
    for (int other = 1; other < ranks; other++) {
        MPI_Send(&value, 1, MPI_DOUBLE, other, TAG, MPI_COMM_WORLD);
    }
    return value;
}
