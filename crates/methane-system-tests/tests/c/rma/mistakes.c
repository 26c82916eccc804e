// A wrong access or a wrong order of calls is an error that touches nothing, and the window lives on.
//
// ranks: 1 2
// env: METHANE_SHM=off

#include <limits.h>

#include "windows.h"

enum { COUNT = 2000 };
static int ones[COUNT + 1];

static void check_untouched(const Window *window) {
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < COUNT; i++) {
        CHECK_EQ(((int *)window->memory)[i], 0);
    }
}

// The error of an access, or of the flush after it: only its owner knows a dynamic window's memory.
static int flushed(int code, MPI_Win win) {
    return code == MPI_SUCCESS ? MPI_Win_flush_all(win) : code;
}

static void outside_the_window(const Window *window) {
    MPI_Win win = window->win;
    int to = neighbour(1), fetched = -1;
    MPI_Aint at = window->starts[to], last = at + (COUNT - 1) * sizeof(int);
    CHECK_OK(MPI_Win_lock_all(0, win));
    CHECK_CLASS(flushed(MPI_Put(ones, 1, MPI_INT, to, last + 1, 1, MPI_INT, win), win),
                MPI_ERR_RMA_RANGE);
    CHECK_CLASS(flushed(MPI_Put(ones, COUNT + 1, MPI_INT, to, at, COUNT + 1, MPI_INT, win), win),
                MPI_ERR_RMA_RANGE);
    CHECK_CLASS(flushed(MPI_Accumulate(ones, 2, MPI_INT, to, last, 2, MPI_INT, MPI_SUM, win), win),
                MPI_ERR_RMA_RANGE);
    CHECK_CLASS(flushed(MPI_Get(&fetched, 1, MPI_INT, to, LONG_MAX, 1, MPI_INT, win), win),
                MPI_ERR_RMA_RANGE);
    CHECK_EQ(fetched, -1);
    CHECK_CLASS(flushed(MPI_Put(ones, 1, MPI_INT, to, at - 1, 1, MPI_INT, win), win),
                window->kind == DYNAMIC ? MPI_ERR_RMA_RANGE : MPI_ERR_DISP);
    CHECK_OK(MPI_Get(&fetched, 1, MPI_INT, to, last, 1, MPI_INT, win));
    CHECK_OK(MPI_Win_unlock_all(win));
    CHECK_EQ(fetched, 0);
    check_untouched(window);
}

static void wrong_arguments(const Window *window) {
    MPI_Win win = window->win;
    MPI_Aint at = window->starts[0];
    int fetched;
    CHECK_CLASS(MPI_Win_fence(1 << 30, win), MPI_ERR_ASSERT);
    CHECK_CLASS(MPI_Win_lock(-1, 0, 0, win), MPI_ERR_LOCKTYPE);
    CHECK_OK(MPI_Win_fence(0, win));
    CHECK_CLASS(MPI_Put(ones, 1, MPI_INT, 99, at, 1, MPI_INT, win), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Put(ones, 2, MPI_INT, 0, at, 1, MPI_INT, win), MPI_ERR_TRUNCATE);
    CHECK_CLASS(MPI_Get(&fetched, 1, MPI_INT, 0, at, 2, MPI_INT, win), MPI_ERR_TRUNCATE);
    CHECK_CLASS(MPI_Accumulate(ones, 1, MPI_INT, 0, at, 1, MPI_FLOAT, MPI_SUM, win), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Accumulate(ones, 1, MPI_FLOAT, 0, at, 1, MPI_FLOAT, MPI_BOR, win), MPI_ERR_OP);
    CHECK_CLASS(MPI_Compare_and_swap(ones, ones, &fetched, MPI_FLOAT, 0, at, win), MPI_ERR_TYPE);
    CHECK_OK(MPI_Accumulate(ones, 0, MPI_BYTE, 0, at, 0, MPI_BYTE, MPI_SUM, win));
    CHECK_OK(MPI_Put(ones, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, win));
    CHECK_OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, win));
    int is_dynamic = window->kind == DYNAMIC;
    CHECK_CLASS(MPI_Win_attach(win, (char *)window->memory + 1, 1),
                is_dynamic ? MPI_ERR_RMA_ATTACH : MPI_ERR_RMA_FLAVOR);
    CHECK_CLASS(MPI_Win_detach(win, ones), is_dynamic ? MPI_ERR_BASE : MPI_ERR_RMA_FLAVOR);
    check_untouched(window);
}

static void outside_an_epoch(const Window *window) {
    MPI_Win win = window->win;
    int me = neighbour(0), to = neighbour(1);
    CHECK_CLASS(MPI_Put(ones, 1, MPI_INT, to, window->starts[to], 1, MPI_INT, win),
                MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_flush(to, win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_unlock(to, win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_complete(win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_wait(win), MPI_ERR_RMA_SYNC);

    CHECK_OK(MPI_Win_lock(MPI_LOCK_SHARED, me, 0, win));
    if (to != me) {
        CHECK_CLASS(MPI_Put(ones, 1, MPI_INT, to, window->starts[to], 1, MPI_INT, win),
                    MPI_ERR_RMA_SYNC);
    }
    CHECK_CLASS(MPI_Win_lock(MPI_LOCK_SHARED, me, 0, win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_lock_all(0, win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_unlock_all(win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_fence(0, win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_free(&win), MPI_ERR_RMA_SYNC);
    CHECK_OK(MPI_Win_unlock(me, win));
    check_untouched(window);
}

// Every rank hears that one has asked for too much.
static void no_memory(void) {
    void *memory;
    MPI_Win win;
    MPI_Aint size = neighbour(0) == 0 ? LONG_MAX : 8;
    CHECK_CLASS(MPI_Win_allocate(size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &win),
                MPI_ERR_NO_MEM);
    CHECK_CLASS(MPI_Win_create(ones, -1, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win), MPI_ERR_SIZE);
    CHECK_CLASS(MPI_Win_create(ones, 4, 0, MPI_INFO_NULL, MPI_COMM_WORLD, &win), MPI_ERR_DISP);
}

static int delete_unless_refusing(MPI_Win win, int keyval, void *refusals, void *state) {
    (void)win, (void)keyval, (void)state;
    return (*(int *)refusals)-- > 0 ? MPI_ERR_OTHER : MPI_SUCCESS;
}

// Only one rank has to try again, by which time the others have freed theirs.
static void refused_deletion(void) {
    void *memory;
    MPI_Win win;
    int keyval, refusals = neighbour(0) == 0;
    CHECK_OK(MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &win));
    CHECK_OK(MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN));
    CHECK_OK(MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, delete_unless_refusing, &keyval, NULL));
    CHECK_OK(MPI_Win_set_attr(win, keyval, &refusals));
    if (refusals > 0) {
        CHECK_CLASS(MPI_Win_free(&win), MPI_ERR_OTHER);
    }
    CHECK_OK(MPI_Win_free(&win));
    CHECK(win == MPI_WIN_NULL && refusals == -1);
    CHECK_OK(MPI_Win_free_keyval(&keyval));
}

int main(void) {
    MPI_Init(NULL, NULL);
    return_errors();
    for (int i = 0; i <= COUNT; i++) {
        ones[i] = 1;
    }
    on_each_kind(outside_the_window, COUNT * sizeof(int));
    on_each_kind(wrong_arguments, COUNT * sizeof(int));
    on_each_kind(outside_an_epoch, COUNT * sizeof(int));
    no_memory();
    refused_deletion();
    return MPI_Finalize();
}
