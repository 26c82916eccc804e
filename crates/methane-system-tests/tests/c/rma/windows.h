// One way to make each kind of window, so that a test can run on them all.

#ifndef WINDOWS_H
#define WINDOWS_H

#include "check.h"

typedef enum { CREATED, CREATED_ON_ALLOC_MEM, ALLOCATED, DYNAMIC, KINDS } Kind;

// The same number of zeroed bytes on every rank of the world. Errors come back as codes.
typedef struct {
    MPI_Win win;
    Kind kind;
    void *memory;
    // For each rank, the displacement of its first byte.
    MPI_Aint *starts;
} Window;

static inline Window open_window(Kind kind, MPI_Aint size) {
    Window window = {.kind = kind, .starts = allocate(size_of(MPI_COMM_WORLD), sizeof(MPI_Aint))};
    MPI_Aint start = 0;
    if (kind == ALLOCATED) {
        MPI_Win_allocate(size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.memory, &window.win);
    } else if (kind == CREATED_ON_ALLOC_MEM) {
        // The window is in the middle of a block. On odd ranks that is a large one.
        char *block;
        MPI_Alloc_mem(size + (rank_in(MPI_COMM_WORLD) % 2 ? 1 << 16 : 64), MPI_INFO_NULL, &block);
        window.memory = block + 64;
    } else {
        window.memory = allocate(size, 1);
    }
    if (kind == DYNAMIC) {
        MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window.win);
        MPI_Win_attach(window.win, window.memory, size);
        MPI_Get_address(window.memory, &start);
    } else if (kind != ALLOCATED) {
        MPI_Win_create(window.memory, size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.win);
    }
    memset(window.memory, 0, size);
    MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
    MPI_Allgather(&start, 1, MPI_AINT, window.starts, 1, MPI_AINT, MPI_COMM_WORLD);
    return window;
}

static inline void close_window(Window *window) {
    CHECK_OK(MPI_Win_free(&window->win));
    CHECK(window->win == MPI_WIN_NULL);
    if (window->kind == CREATED_ON_ALLOC_MEM) {
        MPI_Free_mem((char *)window->memory - 64);
    } else if (window->kind != ALLOCATED) {
        free(window->memory);
    }
    free(window->starts);
}

// Runs a test on a new window of each kind.
static inline void on_each_kind(void (*test)(const Window *), MPI_Aint size) {
    for (Kind kind = CREATED; kind < KINDS; kind++) {
        Window window = open_window(kind, size);
        test(&window);
        close_window(&window);
    }
}

static inline int neighbour(int distance) {
    int size = size_of(MPI_COMM_WORLD);
    return (rank_in(MPI_COMM_WORLD) + distance + size) % size;
}

static inline MPI_Group group_of(int rank) {
    MPI_Group world, group;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, &rank, &group);
    MPI_Group_free(&world);
    return group;
}

typedef enum { FENCE, POST, LOCK, LOCK_ALL, EPOCH_KINDS } Epoch;

// Opens an epoch in which each rank may access the next.
static inline void open_epoch(Epoch epoch, MPI_Win win) {
    if (epoch == FENCE) {
        CHECK_OK(MPI_Win_fence(MPI_MODE_NOPRECEDE, win));
    } else if (epoch == POST) {
        MPI_Group origin = group_of(neighbour(-1)), target = group_of(neighbour(1));
        CHECK_OK(MPI_Win_post(origin, 0, win));
        CHECK_OK(MPI_Win_start(target, 0, win));
        MPI_Group_free(&origin);
        MPI_Group_free(&target);
    } else if (epoch == LOCK) {
        CHECK_OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, neighbour(1), 0, win));
    } else {
        CHECK_OK(MPI_Win_lock_all(0, win));
    }
}

#endif
