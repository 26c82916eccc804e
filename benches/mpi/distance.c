#define _GNU_SOURCE

#include "distance.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "measure.h"

enum { BATCHES = 4, ROUND_TRIPS = 64 };

// Each process writes one, and polls the other's.
typedef struct {
    _Alignas(128) atomic_long count;
} Line;

static Line *share_lines(void) {
    int descriptor = rank == 0 ? memfd_create("lines", 0) : 0;
    require(rank != 0 || ftruncate(descriptor, 2 * sizeof(Line)) == 0, "cannot make the lines");
    char path[64];
    double owner = greatest(rank == 0 ? getpid() : 0);
    snprintf(path, sizeof path, "/proc/%.0f/fd/%.0f", owner, greatest(descriptor));
    int file = open(path, O_RDWR);
    Line *lines = mmap(NULL, 2 * sizeof(Line), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    require(lines != MAP_FAILED, "cannot share the lines");
    close(file);
    return lines;
}

static double time_round_trips(Line *lines) {
    static long count;
    double start = seconds_now();
    for (int trip = 0; trip < ROUND_TRIPS; trip++) {
        count++;
        while (atomic_load_explicit(&lines[1 - rank].count, memory_order_acquire) < count - rank) {
        }
        atomic_store_explicit(&lines[rank].count, count, memory_order_release);
    }
    return seconds_now() - start;
}

double distance_now(void) {
    static Line *lines;
    if (ranks != 2) {
        return 0;
    }
    lines = lines == NULL ? share_lines() : lines;
    double least = time_round_trips(lines);
    for (int batch = 1; batch < BATCHES; batch++) {
        double seconds = time_round_trips(lines);
        least = seconds < least ? seconds : least;
    }
    return 1e6 * greatest(least) / (2 * ROUND_TRIPS);
}
