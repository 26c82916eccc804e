#include "measure.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "distance.h"

enum { SAMPLES = 5, PAGE = 4096, LAST_WARM_BATCH = 512, ATTEMPTS = 4 };

static const double WARM_SECONDS = 0.2;

int rank, ranks;
const char *(*settle)(Case timed, double seconds);

static const char *suite;
static const char *filter;
static double seconds_per_case;
static char current[128] = "start";
static double distance;
static const char *remark = "";
static bool case_is_wrong, any_case_was_wrong;

void read_arguments(int argc, char **argv) {
    require(argc >= 3, "usage: PROGRAM SUITE SECONDS [FILTER]");
    suite = argv[1];
    seconds_per_case = strtod(argv[2], NULL);
    filter = argc > 3 ? argv[3] : "";
}

bool suite_is(const char *name) {
    return strcmp(suite, name) == 0;
}

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

double time_batch(Case timed, long iterations) {
    greatest(0);
    double start = seconds_now();
    timed.run(iterations);
    return greatest(seconds_now() - start);
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double median(double *values, int count) {
    qsort(values, count, sizeof values[0], ascending);
    return values[count / 2];
}

// Lets caches, pools and whatever a library adapts to its traffic settle.
static void warm_up(Case timed) {
    double seconds = 0;
    for (long batch = 1; batch <= LAST_WARM_BATCH && seconds < WARM_SECONDS; batch *= 2) {
        seconds += time_batch(timed, batch);
    }
}

// Grows the batch until it fills its share of the time, and then takes the median of a few. Every
// process sees the same times, so all decide alike.
static double time_iteration(Case timed) {
    double share = seconds_per_case / (SAMPLES + 1);
    long iterations = 1;
    if (settle != NULL) {
        remark = settle(timed, share);
    } else {
        warm_up(timed);
    }
    double samples[SAMPLES] = {time_batch(timed, iterations)};
    while (samples[0] < 0.7 * share) {
        double growth = share / samples[0];
        iterations = 1 + (long)((double)iterations * (growth < 10 ? growth : 10));
        samples[0] = time_batch(timed, iterations);
    }
    int count = samples[0] > seconds_per_case ? 3 : SAMPLES;
    for (int i = 1; i < count; i++) {
        samples[i] = time_batch(timed, iterations);
    }
    return median(samples, count) / (double)iterations;
}

// Times a case again if the CPUs were moved meanwhile.
static double time_at_one_distance(Case timed) {
    double before, seconds;
    int attempts = 0;
    distance = distance_now();
    do {
        before = distance;
        seconds = time_iteration(timed);
        distance = distance_now();
    } while (!is_same_distance(before, distance) && ++attempts < ATTEMPTS);
    return seconds;
}

void measure(Case timed, const char *name_format, ...) {
    va_list values;
    va_start(values, name_format);
    vsnprintf(current, sizeof current, name_format, values);
    va_end(values);
    if (strstr(current, filter) == NULL) {
        return;
    }
    if (timed.prepare != NULL) {
        timed.prepare();
    }
    double seconds = time_at_one_distance(timed);
    if (timed.prepare != NULL && timed.verify != NULL) {
        timed.prepare();
        time_batch(timed, 1);
        timed.verify();
    }
    if (greatest(case_is_wrong) == 0) {
        report(current, 1e6 * seconds / timed.operations, "us");
    } else if (rank == 0) {
        fprintf(stderr, "%s: wrong data\n", current);
        any_case_was_wrong = true;
    }
    case_is_wrong = false;
}

void report(const char *name, double value, const char *unit) {
    if (rank == 0) {
        const char *gap = *remark == 0 ? "" : "\t";
        printf("%s\t%.7g\t%s\t%.3g%s%s\n", name, value, unit, distance, gap, remark);
        fflush(stdout);
    }
}

void require(bool condition, const char *what) {
    if (!condition) {
        fprintf(stderr, "rank %d, %s: %s\n", rank, current, what);
        exit(EXIT_FAILURE);
    }
}

void expect_that(bool right) {
    case_is_wrong |= !right;
}

int exit_status(void) {
    return any_case_was_wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}

void *allocate(size_t bytes) {
    void *memory = NULL;
    require(posix_memalign(&memory, PAGE, bytes) == 0, "out of memory");
    return memset(memory, 0, bytes);
}

unsigned char pattern(size_t position, int seed) {
    unsigned mixed = ((unsigned)position + 977U * (unsigned)seed) * 2654435761U;
    return (unsigned char)(mixed >> 24 | 1);
}

void fill(void *buffer, size_t bytes, int seed) {
    unsigned char *byte = buffer;
    for (size_t i = 0; i < bytes; i++) {
        byte[i] = pattern(i, seed);
    }
}

void expect(const void *buffer, size_t bytes, int seed) {
    const unsigned char *byte = buffer;
    unsigned char difference = 0;
    for (size_t i = 0; i < bytes; i++) {
        difference |= byte[i] ^ pattern(i, seed);
    }
    expect_that(difference == 0);
}
