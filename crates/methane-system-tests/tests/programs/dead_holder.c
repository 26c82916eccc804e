// No one-sided call waits for ever on a rank that died holding a lock. Run on 3 ranks with
// --with-ft ulfm.

#define _POSIX_C_SOURCE 200809L

#include <signal.h>

#include "../c/rma/windows.h"

enum { VICTIM = 2 };

static void survive(const Window *window) {
    MPI_Win win = window->win;
    int me = neighbour(0), one = 1;
    // The victim held rank 0 exclusively and shared rank 1.
    CHECK_CLASS(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win), MPIX_ERR_PROC_FAILED);
    CHECK_CLASS(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win), MPIX_ERR_PROC_FAILED);
    CHECK_CLASS(MPI_Win_lock_all(0, win), MPIX_ERR_PROC_FAILED);
    CHECK_OK(MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, win));
    CHECK_OK(MPI_Accumulate(&one, 1, MPI_INT, 1, window->starts[1], 1, MPI_INT, MPI_SUM, win));
    CHECK_OK(MPI_Win_unlock(1, win));

    if (window->kind == DYNAMIC) {
        CHECK_OK(MPI_Win_lock(MPI_LOCK_SHARED, VICTIM, MPI_MODE_NOCHECK, win));
        CHECK_OK(MPI_Put(&one, 1, MPI_INT, VICTIM, window->starts[VICTIM], 1, MPI_INT, win));
        CHECK_CLASS(MPI_Win_unlock(VICTIM, win), MPIX_ERR_PROC_FAILED);
    }
    MPI_Group victim = group_of(VICTIM);
    CHECK_CLASS(MPI_Win_start(victim, 0, win), MPIX_ERR_PROC_FAILED);
    CHECK_OK(MPI_Win_post(victim, 0, win));
    CHECK_CLASS(MPI_Win_wait(win), MPIX_ERR_PROC_FAILED);
    MPI_Group_free(&victim);
    CHECK_CLASS(MPI_Win_fence(0, win), MPIX_ERR_PROC_FAILED);

    MPI_Sendrecv_replace(&one, 1, MPI_INT, 1 - me, 0, 1 - me, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK_EQ(*(int *)window->memory, me == 1 ? 2 : 0);
    CHECK_CLASS(MPI_Win_free(&win), MPIX_ERR_PROC_FAILED);
    CHECK(win == MPI_WIN_NULL);
}

int main(void) {
    Window windows[KINDS];
    MPI_Init(NULL, NULL);
    return_errors();
    for (Kind kind = CREATED; kind < KINDS; kind++) {
        windows[kind] = open_window(kind, sizeof(int));
        if (neighbour(0) == VICTIM) {
            CHECK_OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, windows[kind].win));
            CHECK_OK(MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, windows[kind].win));
        }
    }
    // The survivors go on to wait for the locks, and the victim dies once they have heard.
    if (neighbour(0) == VICTIM) {
        MPI_Ssend(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
        MPI_Ssend(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
        raise(SIGKILL);
    }
    CHECK_OK(MPI_Recv(NULL, 0, MPI_INT, VICTIM, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    for (Kind kind = CREATED; kind < KINDS; kind++) {
        survive(&windows[kind]);
    }
    puts("survived");
    return MPI_Finalize();
}
