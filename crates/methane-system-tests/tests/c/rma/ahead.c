// An origin that starts and completes epochs before its target has posted changes nothing early,
// loses nothing, and needs no call of the target's but the post.
//
// ranks: 2 3
// env: METHANE_SHM=off

#define _POSIX_C_SOURCE 200809L

#include <stdbool.h>
#include <stddef.h>
#include <time.h>

#include "windows.h"

enum { TARGET = 0, EPOCHS = 700, LONG = 40 };

// One rank's part of the target's memory.
typedef struct {
    int last, sum, block[LONG];
} Part;

static void pause_for(long microseconds) {
    nanosleep(&(struct timespec){.tv_nsec = microseconds * 1000}, NULL);
}

static MPI_Group origins(void) {
    MPI_Group world, group;
    int target = TARGET;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_excl(world, 1, &target, &group);
    MPI_Group_free(&world);
    return group;
}

// Most epochs are short, in runs longer than an origin can be ahead. The rest end with an access
// that has to wait, and has to follow those before it.
static void access_in(const Window *window, int epoch) {
    MPI_Aint at = window->starts[TARGET] + neighbour(0) * sizeof(Part);
    MPI_Aint sum = at + offsetof(Part, sum), block = at + offsetof(Part, block);
    MPI_Win win = window->win;
    int one = 1, fetched = epoch, data[LONG];
    CHECK_OK(MPI_Put(&epoch, 1, MPI_INT, TARGET, at, 1, MPI_INT, win));
    CHECK_OK(MPI_Accumulate(&one, 1, MPI_INT, TARGET, sum, 1, MPI_INT, MPI_SUM, win));
    if (epoch % 300 == 5) {
        CHECK_OK(MPI_Fetch_and_op(NULL, &fetched, MPI_INT, TARGET, sum, MPI_NO_OP, win));
    } else if (epoch % 300 == 10) {
        for (int i = 0; i < LONG; i++) {
            data[i] = epoch;
        }
        CHECK_OK(MPI_Put(data, LONG, MPI_INT, TARGET, block, LONG, MPI_INT, win));
    }
    CHECK_OK(MPI_Win_complete(win));
    CHECK_EQ(fetched, epoch);
}

static void check_parts(const Window *window, int epoch) {
    const Part *parts = window->memory;
    for (int rank = 1; rank < size_of(MPI_COMM_WORLD); rank++) {
        CHECK_EQ(parts[rank].last, epoch);
        CHECK_EQ(parts[rank].sum, epoch);
        CHECK_EQ(parts[rank].block[LONG - 1], epoch < 10 ? 0 : epoch - (epoch - 10) % 300);
    }
}

static void expose_in(const Window *window, MPI_Group group, int epoch) {
    if (epoch % 100 == 1) {
        pause_for(2000);
    }
    check_parts(window, epoch - 1);
    CHECK_OK(MPI_Win_post(group, 0, window->win));
    int is_over = 0;
    while (epoch % 7 == 0 && !is_over) {
        CHECK_OK(MPI_Win_test(window->win, &is_over));
    }
    CHECK_OK(is_over ? MPI_SUCCESS : MPI_Win_wait(window->win));
    check_parts(window, epoch);
}

static void each_epoch_has_its_own_accesses(const Window *window) {
    MPI_Group group = neighbour(0) == TARGET ? origins() : group_of(TARGET);
    for (int epoch = 1; epoch <= EPOCHS; epoch++) {
        if (neighbour(0) == TARGET) {
            expose_in(window, group, epoch);
        } else {
            CHECK_OK(MPI_Win_start(group, 0, window->win));
            access_in(window, epoch);
        }
    }
    MPI_Group_free(&group);
}

// The post comes before the start, between that and the completion, or after both.
static void a_target_that_has_posted_may_leave(const Window *window) {
    MPI_Group group = group_of(1 - neighbour(0) % 2);
    for (int round = 1; round <= 3; round++) {
        MPI_Barrier(MPI_COMM_WORLD);
        if (neighbour(0) == TARGET) {
            pause_for((round - 1) * 10000);
            CHECK_OK(MPI_Win_post(group, 0, window->win));
            while (*(const volatile int *)window->memory != round) {
                pause_for(100);
            }
            CHECK_OK(MPI_Win_wait(window->win));
        } else if (neighbour(0) == 1) {
            pause_for(5000);
            CHECK_OK(MPI_Win_start(group, 0, window->win));
            MPI_Put(&round, 1, MPI_INT, TARGET, window->starts[TARGET], 1, MPI_INT, window->win);
            pause_for(10000);
            CHECK_OK(MPI_Win_complete(window->win));
        }
    }
    MPI_Group_free(&group);
}

// A program that can store to the target itself may do so as soon as the epoch has started.
static void queried_memory_is_reached_only_after_the_post(bool is_queried_early) {
    MPI_Group group = group_of(1 - neighbour(0) % 2);
    Window window = open_window(ALLOCATED, sizeof(int));
    int *theirs = NULL, unit;
    MPI_Aint size = 0;
    if (is_queried_early) {
        MPI_Win_shared_query(window.win, TARGET, &size, &unit, &theirs);
    }
    if (neighbour(0) == TARGET) {
        pause_for(10000);
        *(int *)window.memory = 1;
        CHECK_OK(MPI_Win_post(group, 0, window.win));
        CHECK_OK(MPI_Win_wait(window.win));
    } else if (neighbour(0) == 1) {
        CHECK_OK(MPI_Win_start(group, 0, window.win));
        if (!is_queried_early) {
            MPI_Win_shared_query(window.win, TARGET, &size, &unit, &theirs);
        }
        CHECK(size == 0 || *theirs == 1);
        CHECK_OK(MPI_Win_complete(window.win));
    }
    close_window(&window);
    MPI_Group_free(&group);
}

int main(void) {
    MPI_Init(NULL, NULL);
    on_each_kind(each_epoch_has_its_own_accesses, size_of(MPI_COMM_WORLD) * sizeof(Part));
    on_each_kind(a_target_that_has_posted_may_leave, sizeof(int));
    queried_memory_is_reached_only_after_the_post(true);
    queried_memory_is_reached_only_after_the_post(false);
    return MPI_Finalize();
}
