// Resident memory after MPI_Init, and then with as many communicators as fit, up to a million.
// The suite called "reuse" goes on to see whether freeing them gives the memory back.

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "job.h"

enum { WANTED = 1000000, CYCLES = 10000000, BATCH = 1000, SECONDS_ALLOWED = 3 };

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

static void free_all(MPI_Comm *made, int alive) {
    MPI_Barrier(made[alive - 1]);
    while (alive > 0) {
        MPI_Comm_free(&made[--alive]);
    }
}

static void report_growth(const char *name, double before) {
    report(name, greatest(resident_bytes() - before) / 1024, "KiB");
}

static void measure_cycles(void) {
    double before = resident_bytes();
    for (int cycle = 0; cycle < CYCLES; cycle++) {
        MPI_Comm made;
        MPI_Comm_dup(MPI_COMM_WORLD, &made);
        MPI_Comm_free(&made);
    }
    report_growth("growth over ten million cycles", before);
}

int main(int argc, char **argv) {
    start_job(argc, argv);
    report("resident after MPI_Init", greatest(resident_bytes()) / (1 << 20), "MiB");

    if (suite_is("reuse")) {
        measure_cycles();
    }

    MPI_Comm *made = allocate(WANTED * sizeof(MPI_Comm));
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    double before = resident_bytes();
    int alive = duplicate_many(made);
    require(alive > 0, "no communicator could be made");
    report("resident per communicator", greatest(resident_bytes() - before) / alive, "B");
    report("communicators", alive, "alive");

    if (suite_is("reuse")) {
        before = resident_bytes();
        free_all(made, alive);
        alive = duplicate_many(made);
        report_growth("growth on making them again", before);
    }
    free_all(made, alive);
    free(made);
    return end_job();
}
