// A job that starts, meets once and ends.

#include "job.h"

int main(int argc, char **argv) {
    start_job(argc, argv);
    MPI_Barrier(MPI_COMM_WORLD);
    return end_job();
}
