// One-sided operations that every rank makes on the next at once, as the libraries for global arrays
// do. No rank ever waits in MPI for anything but its own accesses. Times are for one access.

#include <stdlib.h>
#include <string.h>

#include "job.h"

enum { BURST = 100, GAP = 4, EXPOSED = 1 << 20 };

static MPI_Win window;
static MPI_Datatype patch;
static unsigned char *exposed, *local;
static int bytes, next, previous;

// The place of an access in a burst, or of a row of a patch.
static size_t place(int index) {
    return (size_t)index * GAP * bytes;
}

static void put(void) {
    MPI_Put(local, bytes, MPI_BYTE, next, 0, bytes, MPI_BYTE, window);
}

static void accumulate_at(size_t at) {
    int count = bytes / (int)sizeof(long);
    MPI_Accumulate(local, count, MPI_LONG, next, at, count, MPI_LONG, MPI_SUM, window);
}

static void accumulate(void) {
    accumulate_at(0);
}

static void accumulate_burst(void) {
    for (int i = 0; i < BURST; i++) {
        accumulate_at(place(i));
    }
}

static void put_burst(void) {
    for (int i = 0; i < BURST; i++) {
        MPI_Put(local, bytes, MPI_BYTE, next, place(i), bytes, MPI_BYTE, window);
    }
}

static void get_burst(void) {
    for (int i = 0; i < BURST; i++) {
        MPI_Get(local + (size_t)i * bytes, bytes, MPI_BYTE, next, place(i), bytes, MPI_BYTE, window);
    }
}

static void get_by_request(void) {
    MPI_Request request;
    MPI_Rget(local, bytes, MPI_BYTE, next, 0, bytes, MPI_BYTE, window, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void get_patch(void) {
    MPI_Get(local, BURST * bytes, MPI_BYTE, next, 0, 1, patch, window);
}

static struct {
    void (*start)(void);
    bool writes;
    // The places that it touches.
    int rows;
} operation;

static void flushed(long iterations) {
    MPI_Win_lock_all(0, window);
    for (long i = 0; i < iterations; i++) {
        operation.start();
        MPI_Win_flush(next, window);
    }
    MPI_Win_unlock_all(window);
}

static void prepare(void) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window);
    memset(operation.writes ? exposed : local, 0, EXPOSED);
    for (int row = 0; row < operation.rows; row++) {
        fill(operation.writes ? local : exposed + place(row), bytes, rank);
    }
    MPI_Win_unlock(rank, window);
}

static void verify(void) {
    MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, window);
    for (int row = 0; row < operation.rows; row++) {
        unsigned char *found = operation.writes ? exposed + place(row) : local + (size_t)row * bytes;
        expect(found, bytes, operation.writes ? previous : next);
    }
    MPI_Win_unlock(rank, window);
}

static void measure_access(const char *name, void (*start)(void), bool writes, int rows) {
    operation.start = start;
    operation.writes = writes;
    operation.rows = rows;
    measure((Case){prepare, flushed, verify, start == get_patch ? 1 : rows}, "%s %d", name, bytes);
}

static void create_and_free(long iterations) {
    for (long i = 0; i < iterations; i++) {
        MPI_Win_create(exposed, EXPOSED, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
        MPI_Win_free(&window);
    }
}

int main(int argc, char **argv) {
    static const int sizes[] = {8, 600, 100000};
    start_job(argc, argv);
    next = (rank + 1) % ranks;
    previous = (rank + ranks - 1) % ranks;
    local = allocate(EXPOSED);
    exposed = allocate(EXPOSED);
    measure((Case){.run = create_and_free, .operations = 1}, "create and free");

    MPI_Win_create(exposed, EXPOSED, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    for (int i = 0; i < LENGTH(sizes); i++) {
        bytes = sizes[i];
        measure_access("put", put, true, 1);
        measure_access("accumulate", accumulate, true, 1);
        measure_access("get by request", get_by_request, false, 1);
        if (place(BURST) <= EXPOSED) {
            MPI_Type_vector(BURST, bytes, GAP * bytes, MPI_BYTE, &patch);
            MPI_Type_commit(&patch);
            measure_access("burst of puts", put_burst, true, BURST);
            measure_access("burst of accumulates", accumulate_burst, true, BURST);
            measure_access("burst of gets", get_burst, false, BURST);
            measure_access("get a patch of rows of", get_patch, false, BURST);
            MPI_Type_free(&patch);
        }
    }
    MPI_Win_free(&window);
    free(exposed);
    free(local);
    return end_job();
}
