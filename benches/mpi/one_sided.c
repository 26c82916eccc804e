// One-sided operations from rank 0 to rank 1, each with the call that completes it, on windows
// over the program's memory and over the library's.

#include <stdlib.h>
#include <string.h>

#include "job.h"

enum { TARGET = 1, LARGEST = 1 << 20 };

static MPI_Win window;
static MPI_Group other;
static unsigned char *exposed, *local;
static int bytes;
static const char *kind;

static void put(void) {
    MPI_Put(local, bytes, MPI_BYTE, TARGET, 0, bytes, MPI_BYTE, window);
}

static void get(void) {
    MPI_Get(local, bytes, MPI_BYTE, TARGET, 0, bytes, MPI_BYTE, window);
}

static void accumulate(void) {
    int count = bytes / (int)sizeof(long);
    MPI_Accumulate(local, count, MPI_LONG, TARGET, 0, count, MPI_LONG, MPI_SUM, window);
}

static void fetch_and_add(void) {
    static long fetched;
    MPI_Fetch_and_op(local, &fetched, MPI_LONG, TARGET, 0, MPI_SUM, window);
}

static void compare_and_swap(void) {
    static long zero, fetched;
    MPI_Compare_and_swap(local, &zero, &fetched, MPI_LONG, TARGET, 0, window);
}

static void (*operation)(void);

static void flushed(long iterations) {
    if (rank != TARGET) {
        MPI_Win_lock(MPI_LOCK_SHARED, TARGET, 0, window);
        for (long i = 0; i < iterations; i++) {
            operation();
            MPI_Win_flush(TARGET, window);
        }
        MPI_Win_unlock(TARGET, window);
    }
}

static void locked(long iterations) {
    for (long i = 0; rank != TARGET && i < iterations; i++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, TARGET, 0, window);
        operation();
        MPI_Win_unlock(TARGET, window);
    }
}

static void fenced(long iterations) {
    MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
    for (long i = 0; i < iterations; i++) {
        if (rank != TARGET) {
            operation();
        }
        MPI_Win_fence(i + 1 == iterations ? MPI_MODE_NOSUCCEED : 0, window);
    }
}

static void posted(long iterations) {
    for (long i = 0; i < iterations; i++) {
        if (rank == TARGET) {
            MPI_Win_post(other, 0, window);
            MPI_Win_wait(window);
        } else {
            MPI_Win_start(other, 0, window);
            operation();
            MPI_Win_complete(window);
        }
    }
}

// Every operation but a get leaves the origin's data in a window that held zeros.
static bool holds_the_source(void) {
    return (rank == TARGET) == (operation == get);
}

static void prepare(void) {
    unsigned char *own = rank == TARGET ? exposed : local;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window);
    holds_the_source() ? fill(own, bytes, 0) : (void)memset(own, 0, bytes);
    MPI_Win_unlock(rank, window);
}

static void verify(void) {
    MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, window);
    expect(rank == TARGET ? exposed : local, bytes, 0);
    MPI_Win_unlock(rank, window);
}

static void measure_epoch(const char *name, void (*access)(void), void (*epoch)(long)) {
    operation = access;
    measure((Case){prepare, epoch, verify, 1}, "%s, %s %d", kind, name, bytes);
}

static void measure_window(const char *name) {
    static const int sizes[] = {8, 1000, 32776, LARGEST};
    kind = name;
    for (int i = 0; i < LENGTH(sizes); i++) {
        bytes = sizes[i];
        measure_epoch("put and flush", put, flushed);
        measure_epoch("get and flush", get, flushed);
        measure_epoch("accumulate and flush", accumulate, flushed);
    }
    bytes = sizeof(long);
    measure_epoch("fetch and add", fetch_and_add, flushed);
    measure_epoch("compare and swap", compare_and_swap, flushed);
    measure_epoch("lock and put", put, locked);
    measure_epoch("put and fence", put, fenced);
    measure_epoch("post, start and put", put, posted);
    MPI_Win_free(&window);
}

int main(int argc, char **argv) {
    start_job(argc, argv);
    require(ranks == 2, "this needs two ranks");
    MPI_Group world;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_excl(world, 1, &rank, &other);
    local = allocate(LARGEST);

    exposed = allocate(LARGEST);
    MPI_Win_create(exposed, LARGEST, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    measure_window("created");
    free(exposed);
    MPI_Win_allocate(LARGEST, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &exposed, &window);
    measure_window("allocated");

    free(local);
    MPI_Group_free(&other);
    MPI_Group_free(&world);
    return end_job();
}
