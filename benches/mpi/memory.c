// Resident memory after MPI_Init, and then with as many communicators as fit, up to a million.

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "job.h"

enum { WANTED = 1000000, BATCH = 1000, SECONDS_ALLOWED = 3 };

static double resident_bytes(void) {
    long pages = 0;
    FILE *statm = fopen("/proc/self/statm", "r");
    require(statm != NULL && fscanf(statm, "%*d %ld", &pages) == 1, "cannot read statm");
    fclose(statm);
    return (double)pages * (double)sysconf(_SC_PAGESIZE);
}

// Stops at the library's limit, or when time runs out.
static int duplicate_many(MPI_Comm *made) {
    double start = seconds_now();
    int alive = 0;
    while (alive < WANTED && MPI_Comm_dup(MPI_COMM_WORLD, &made[alive]) == MPI_SUCCESS) {
        if (++alive % BATCH == 0 && greatest(seconds_now() - start) > SECONDS_ALLOWED) {
            break;
        }
    }
    return alive;
}

int main(int argc, char **argv) {
    start_job(argc, argv);
    report("resident after MPI_Init", greatest(resident_bytes()) / (1 << 20), "MiB");

    MPI_Comm *made = allocate(WANTED * sizeof(MPI_Comm));
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    double before = resident_bytes();
    int alive = duplicate_many(made);
    require(alive > 0, "no communicator could be made");
    report("resident per communicator", greatest(resident_bytes() - before) / alive, "B");
    report("communicators", alive, "alive");

    MPI_Barrier(made[alive - 1]);
    while (alive > 0) {
        MPI_Comm_free(&made[--alive]);
    }
    free(made);
    return end_job();
}
