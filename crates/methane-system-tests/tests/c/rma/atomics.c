// No update is lost when ranks and threads mix atomics on one element with accumulates over many,
// or guard plain accesses with locks.
//
// ranks: 2 4
// env: METHANE_SHM=off

#define _POSIX_C_SOURCE 200809L

#include <pthread.h>

#include "windows.h"

enum { ELEMENTS = 600, ROUNDS = 40, THREADS = 2 };

static void add_by_swapping(const Window *window) {
    long guess, next, found = 0;
    do {
        guess = found;
        next = guess + 1;
        CHECK_OK(MPI_Compare_and_swap(&next, &guess, &found, MPI_LONG, 0, window->starts[0],
                                      window->win));
        CHECK_OK(MPI_Win_flush(0, window->win));
    } while (found != guess);
}

// Each round adds three to the first element of rank 0, and one to the others.
static void *add_in_three_ways(void *argument) {
    const Window *window = argument;
    long ones[ELEMENTS], ticket, last = -1;
    for (int i = 0; i < ELEMENTS; i++) {
        ones[i] = 1;
    }
    for (int round = 0; round < ROUNDS; round++) {
        CHECK_OK(MPI_Accumulate(ones, ELEMENTS, MPI_LONG, 0, window->starts[0], ELEMENTS, MPI_LONG,
                                MPI_SUM, window->win));
        CHECK_OK(
            MPI_Fetch_and_op(ones, &ticket, MPI_LONG, 0, window->starts[0], MPI_SUM, window->win));
        CHECK_OK(MPI_Win_flush(0, window->win));
        CHECK(ticket >= last + 2);
        last = ticket;
        add_by_swapping(window);
    }
    return NULL;
}

static void updates_are_atomic(const Window *window) {
    pthread_t threads[THREADS];
    CHECK_OK(MPI_Win_lock_all(0, window->win));
    for (int i = 0; i < THREADS; i++) {
        CHECK_EQ(pthread_create(&threads[i], NULL, add_in_three_ways, (void *)window), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    CHECK_OK(MPI_Win_unlock_all(window->win));
    MPI_Barrier(MPI_COMM_WORLD);
    const long *sums = window->memory;
    for (int i = 0; neighbour(0) == 0 && i < ELEMENTS; i++) {
        CHECK_EQ(sums[i], (i == 0 ? 3 : 1) * ROUNDS * THREADS * size_of(MPI_COMM_WORLD));
    }
}

// Writers keep two counters equal, so a reader that got in between would see them differ.
static void locks_exclude(const Window *window) {
    long pair[2];
    MPI_Win win = window->win;
    for (int round = 0; round < 2 * ROUNDS; round++) {
        int writes = round % 2;
        CHECK_OK(MPI_Win_lock(writes ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, 0, 0, win));
        CHECK_OK(MPI_Get(pair, 2, MPI_LONG, 0, window->starts[0], 2, MPI_LONG, win));
        CHECK_OK(MPI_Win_flush_local(0, win));
        CHECK_EQ(pair[0], pair[1]);
        for (int i = 0; writes && i < 2; i++) {
            pair[i]++;
            MPI_Aint at = window->starts[0] + i * sizeof(long);
            CHECK_OK(MPI_Put(&pair[i], 1, MPI_LONG, 0, at, 1, MPI_LONG, win));
            CHECK_OK(MPI_Win_flush_all(win));
        }
        CHECK_OK(MPI_Win_unlock(0, win));
    }
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_EQ(*(long *)window->memory, neighbour(0) == 0 ? ROUNDS * size_of(MPI_COMM_WORLD) : 0);
}

static void pairs_and_reals_are_combined(const Window *window) {
    struct {
        double value;
        int index;
    } own = {1 + neighbour(0) % 2, neighbour(0)}, *best = window->memory;
    float half = 0.5f;
    MPI_Aint at = window->starts[0];
    CHECK_OK(MPI_Win_fence(0, window->win));
    CHECK_OK(
        MPI_Accumulate(&own, 1, MPI_DOUBLE_INT, 0, at, 1, MPI_DOUBLE_INT, MPI_MAXLOC, window->win));
    CHECK_OK(
        MPI_Accumulate(&half, 1, MPI_FLOAT, 0, at + sizeof own, 1, MPI_FLOAT, MPI_SUM, window->win));
    CHECK_OK(MPI_Win_fence(0, window->win));
    if (neighbour(0) == 0) {
        float sum;
        memcpy(&sum, best + 1, sizeof sum);
        CHECK(best->value == 2 && best->index == 1);
        CHECK(sum == half * size_of(MPI_COMM_WORLD));
    }
}

// On crowded cores, short and long accumulates and the first few of an epoch take different routes.
static void accumulates_keep_their_order(const Window *window) {
    enum { STEPS = 12 };
    long values[STEPS][ELEMENTS], before[STEPS][ELEMENTS];
    int next = neighbour(1);
    CHECK_OK(MPI_Win_fence(0, window->win));
    for (int step = 0; step < STEPS; step++) {
        int count = step % 5 == 4 ? ELEMENTS : 1;
        for (int i = 0; i < count; i++) {
            values[step][i] = step + 1;
        }
        CHECK_OK(MPI_Get_accumulate(values[step], count, MPI_LONG, before[step], count, MPI_LONG,
                                    next, window->starts[next], count, MPI_LONG, MPI_REPLACE,
                                    window->win));
    }
    CHECK_OK(MPI_Win_fence(0, window->win));
    for (int step = 0; step < STEPS; step++) {
        CHECK_EQ(before[step][0], step);
    }
    CHECK_EQ(*(long *)window->memory, STEPS);
}

int main(void) {
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    on_each_kind(updates_are_atomic, ELEMENTS * sizeof(long));
    on_each_kind(accumulates_keep_their_order, ELEMENTS * sizeof(long));
    on_each_kind(locks_exclude, 2 * sizeof(long));
    on_each_kind(pairs_and_reals_are_combined, 64);
    return MPI_Finalize();
}
