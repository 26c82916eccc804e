// Accesses complete while their target stays outside MPI.
//
// ranks: 2
// env: METHANE_SHM=off
// env: METHANE_SINGLE_COPY=off

#define _POSIX_C_SOURCE 200809L

#include <time.h>

#include "windows.h"

enum { COUNT = 100000 };

// The origin's last store is made only once its other accesses are complete.
static void the_target_only_watches(const Window *window) {
    MPI_Win win = window->win;
    MPI_Aint at = window->starts[1], flag = at + COUNT * sizeof(int);
    if (neighbour(0) == 1) {
        const volatile int *values = window->memory;
        while (values[COUNT] == 0) {
            nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
        }
        CHECK_EQ(values[COUNT - 1], 10);
        return;
    }
    int *data = allocate(COUNT, sizeof(int)), fetched = 0, one = 1;
    data[COUNT - 1] = 5;
    CHECK_OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win));
    CHECK_OK(MPI_Put(data, COUNT, MPI_INT, 1, at, COUNT, MPI_INT, win));
    CHECK_OK(MPI_Win_flush(1, win));
    CHECK_OK(MPI_Accumulate(data, COUNT, MPI_INT, 1, at, COUNT, MPI_INT, MPI_SUM, win));
    CHECK_OK(MPI_Win_flush(1, win));
    CHECK_OK(MPI_Get(&fetched, 1, MPI_INT, 1, flag - sizeof(int), 1, MPI_INT, win));
    CHECK_OK(MPI_Win_unlock(1, win));
    CHECK_EQ(fetched, 10);

    CHECK_OK(MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, win));
    CHECK_OK(MPI_Put(&one, 1, MPI_INT, 1, flag, 1, MPI_INT, win));
    CHECK_OK(MPI_Win_unlock(1, win));
    free(data);
}

int main(void) {
    MPI_Init(NULL, NULL);
    on_each_kind(the_target_only_watches, (COUNT + 1) * sizeof(int));
    return MPI_Finalize();
}
