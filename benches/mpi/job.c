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

double greatest(double value) {
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return value;
}
