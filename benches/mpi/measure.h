// Times cases and checks their data. It knows nothing of MPI, so that the floor can use it too.
//
// A benchmark is run as `PROGRAM SUITE SECONDS [FILTER]`, where SECONDS is the time to spend on
// each case and FILTER is text that a case's name must contain. It prints a line for each case: its
// name, a value, a unit and the distance between the CPUs (zero if unknown), separated by tabs.
// The floor adds the way that it chose.

#ifndef MEASURE_H
#define MEASURE_H

#include <stdbool.h>
#include <stddef.h>

#define LENGTH(array) ((int)(sizeof(array) / sizeof((array)[0])))

typedef struct {
    // Fills what is to be sent, and clears what is to be received. May be null.
    void (*prepare)(void);
    void (*run)(long iterations);
    // Checks the data after `prepare` and one iteration. May be null if `run` checks.
    void (*verify)(void);
    // The time of an iteration is divided by this.
    int operations;
} Case;

// This process's place in the job, and the size of the job.
extern int rank, ranks;

// Waits for every process, and returns the greatest of their values. The program supplies it.
double greatest(double value);

// If it is set, this runs in place of a case's warm-up, with the length of a batch. What it returns
// is printed after the case's figure.
extern const char *(*settle)(Case timed, double seconds);

void read_arguments(int argc, char **argv);
bool suite_is(const char *name);

// Reports the microseconds that one operation takes on the slowest process.
__attribute__((format(printf, 2, 3))) void measure(Case timed, const char *name_format, ...);
void report(const char *name, double value, const char *unit);
double seconds_now(void);

// The seconds that some iterations take on the slowest process.
double time_batch(Case timed, long iterations);

// Sorts the values, of which there are an odd number.
double median(double *values, int count);

// Ends the process unless `condition` holds.
void require(bool condition, const char *what);

// Says whether some data is right. A case with wrong data gets no figure, but the others still run.
void expect_that(bool right);

// What the program should exit with: a failure if any case had wrong data.
int exit_status(void);

// Zeroed memory that starts on a page and is already resident.
void *allocate(size_t bytes);

// Bytes that depend on their position and on a seed, and are never zero.
unsigned char pattern(size_t position, int seed);
void fill(void *buffer, size_t bytes, int seed);
void expect(const void *buffer, size_t bytes, int seed);

#endif
