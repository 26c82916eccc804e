// Shared locks from other nodes let an exclusive one in, yet pass it if its way is barred for good.
// Without shared memory, rank 0 is alone on its node.
//
// ranks: 4
// env: METHANE_SHM=off

#define _POSIX_C_SOURCE 200809L

#include <time.h>

#include "windows.h"

enum { FIRST = 2, SECOND = 3, PATIENCE_SECONDS = 10, EPOCH_MS = 50, PASSES = 200 };

static void nap(long milliseconds) {
    nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL);
}

// The readers end their epochs by the clock, half an epoch apart, so that they do not drift.
static void nap_until_the_turn_of(int rank) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    nap(EPOCH_MS - (now.tv_nsec / 1000000 + rank * EPOCH_MS / 2) % EPOCH_MS);
}

static void tell(int rank) {
    MPI_Send(NULL, 0, MPI_INT, rank, 0, MPI_COMM_WORLD);
}

static void hear(int rank) {
    MPI_Recv(NULL, 0, MPI_INT, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static int lock_and_read(const Window *window) {
    int flag;
    CHECK_OK(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window->win));
    CHECK_OK(MPI_Get(&flag, 1, MPI_INT, 0, window->starts[0], 1, MPI_INT, window->win));
    CHECK_OK(MPI_Win_flush(0, window->win));
    return flag;
}

static void write_flag(const Window *window, int flag) {
    CHECK_OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window->win));
    CHECK_OK(MPI_Put(&flag, 1, MPI_INT, 0, window->starts[0], 1, MPI_INT, window->win));
    CHECK_OK(MPI_Win_unlock(0, window->win));
}

// Unless they are held back, one of the readers always has the lock.
static void readers_poll_for_the_writer(const Window *window, int writer) {
    int rank = neighbour(0), flag = writer + 1;
    double start = MPI_Wtime();
    if (rank == writer) {
        hear(FIRST);
        hear(SECOND);
        write_flag(window, flag);
    } else if (rank >= FIRST) {
        for (int round = 0, seen = 0; seen != flag; round++) {
            CHECK(MPI_Wtime() - start < PATIENCE_SECONDS);
            seen = lock_and_read(window);
            if (round == 0) {
                tell(writer);
            }
            nap_until_the_turn_of(rank);
            CHECK_OK(MPI_Win_unlock(0, window->win));
        }
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

// The writer waits for the first reader, which waits for many epochs of the second.
static void a_reader_passes_the_writer(const Window *window, int writer) {
    int rank = neighbour(0);
    if (rank == writer) {
        hear(FIRST);
        write_flag(window, 0);
    } else if (rank == FIRST) {
        lock_and_read(window);
        tell(writer);
        tell(SECOND);
        hear(SECOND);
        CHECK_OK(MPI_Win_unlock(0, window->win));
    } else if (rank == SECOND) {
        hear(FIRST);
        double start = MPI_Wtime();
        for (int round = 0; round < PASSES; round++) {
            lock_and_read(window);
            CHECK_OK(MPI_Win_unlock(0, window->win));
            CHECK(MPI_Wtime() - start < PATIENCE_SECONDS);
            nap(1);
        }
        tell(FIRST);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

// Whether both readers are on other nodes than rank 0, to judge by who can load its memory.
static int are_readers_remote(const Window *window) {
    int unit, is_remote;
    void *memory;
    MPI_Aint size;
    CHECK_OK(MPI_Win_shared_query(window->win, 0, &size, &unit, &memory));
    is_remote = neighbour(0) < FIRST || size == 0;
    MPI_Allreduce(MPI_IN_PLACE, &is_remote, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    return is_remote;
}

int main(void) {
    MPI_Init(NULL, NULL);
    Window window = open_window(ALLOCATED, sizeof(int));
    for (int writer = 0; writer < FIRST; writer++) {
        if (are_readers_remote(&window)) {
            readers_poll_for_the_writer(&window, writer);
        }
        a_reader_passes_the_writer(&window, writer);
    }
    close_window(&window);
    return MPI_Finalize();
}
