// Accesses take effect once each, whichever route their target's comings and goings send them by.
//
// ranks: 2 3
// env: METHANE_SHM=off

#include "windows.h"

enum { SLOTS = 9000, BURST = 150, ADDITIONS = 3000, ROUNDS = 22 };

static MPI_Aint slot(const Window *window, int rank, int index) {
    return window->starts[rank] + index * (MPI_Aint)sizeof(int);
}

// Stays outside the window's calls for up to twice as long as an offer stands.
static void compute(void) {
    double end = MPI_Wtime() + (rand() % 4 ? 0 : rand() % 7 * 1e-6);
    while (MPI_Wtime() < end) {
    }
}

static void ranks_that_only_add_to_each_other(const Window *window) {
    int to = neighbour(1), one = 1, before;
    CHECK_OK(MPI_Win_lock_all(0, window->win));
    for (int i = 0; i < ADDITIONS; i++) {
        MPI_Request request;
        CHECK_OK(MPI_Accumulate(&one, 1, MPI_INT, to, slot(window, to, 0), 1, MPI_INT, MPI_SUM,
                                window->win));
        CHECK_OK(MPI_Win_flush(to, window->win));
        compute();
        CHECK_OK(MPI_Rget_accumulate(&one, 1, MPI_INT, &before, 1, MPI_INT, to, slot(window, to, 0),
                                     1, MPI_INT, MPI_SUM, window->win, &request));
        CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
        CHECK_EQ(before, 2 * i + 1);
    }
    CHECK_OK(MPI_Win_unlock_all(window->win));
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_EQ(*(const int *)window->memory, 2 * ADDITIONS);
}

// Some of the places touch, and some lie apart.
static int place_of(int access) {
    return access + access / 3 * 5;
}

static void bursts_at_a_target_that_computes(const Window *window) {
    const volatile int *own = window->memory;
    int values[BURST], fetched[BURST], done = 1;
    MPI_Win win = window->win;
    while (neighbour(0) == 1 && own[SLOTS - 1] != done) {
    }
    if (neighbour(0) != 0) {
        return;
    }
    CHECK_OK(MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, win));
    for (int i = 0; i < BURST; i++) {
        values[i] = 7 * i + 1;
        CHECK_OK(MPI_Put(&values[i], 1, MPI_INT, 1, slot(window, 1, place_of(i)), 1, MPI_INT, win));
    }
    CHECK_OK(MPI_Win_flush(1, win));
    for (int i = 0; i < BURST; i++) {
        MPI_Aint at = slot(window, 1, place_of(i));
        CHECK_OK(MPI_Get(&fetched[i], 1, MPI_INT, 1, at, 1, MPI_INT, win));
        CHECK_OK(MPI_Put(&done, 1, MPI_INT, 1, slot(window, 1, SLOTS / 2 + i), 1, MPI_INT, win));
    }
    CHECK_OK(MPI_Win_flush_local_all(win));
    CHECK(memcmp(fetched, values, sizeof values) == 0);
    CHECK_OK(MPI_Put(&done, 1, MPI_INT, 1, slot(window, 1, SLOTS - 1), 1, MPI_INT, win));
    CHECK_OK(MPI_Win_unlock(1, win));
}

// Lengths vary from those of which a batch holds many to those that are offered alone.
static void bursts_at_each_other(const Window *window) {
    static int values[SLOTS / 2], earlier[SLOTS / 2], fetched[SLOTS / 2];
    int to = neighbour(1), half = SLOTS / 2;
    CHECK_OK(MPI_Win_lock_all(0, window->win));
    for (int round = 0; round < ROUNDS; round++) {
        int longest = 1 << round % 11, written = round % 2 * half, read = half - written;
        for (int at = 0, count; at < half; at += count) {
            count = 1 + rand() % longest;
            count = count < half - at ? count : half - at;
            for (int i = at; i < at + count; i++) {
                values[i] = rand();
            }
            CHECK_OK(MPI_Put(&values[at], count, MPI_INT, to, slot(window, to, written + at), count,
                             MPI_INT, window->win));
            CHECK_OK(MPI_Get(&fetched[at], count, MPI_INT, to, slot(window, to, read + at), count,
                             MPI_INT, window->win));
        }
        CHECK_OK(MPI_Win_flush(to, window->win));
        CHECK(round == 0 || memcmp(fetched, earlier, sizeof fetched) == 0);
        memcpy(earlier, values, sizeof values);
        compute();
    }
    CHECK_OK(MPI_Win_unlock_all(window->win));
}

// A flag that is never flushed still arrives, since its origin polls the window.
static void flags_that_are_polled_for(const Window *window) {
    static int rounds[BURST];
    const volatile int *own = window->memory;
    int to = neighbour(1);
    CHECK_OK(MPI_Win_lock_all(0, window->win));
    for (int i = 0; i < BURST; i++) {
        rounds[i] = i + 1;
        CHECK_OK(MPI_Put(&rounds[i], 1, MPI_INT, to, slot(window, to, i), 1, MPI_INT, window->win));
        while (own[i] != i + 1) {
            CHECK_OK(MPI_Win_sync(window->win));
        }
    }
    CHECK_OK(MPI_Win_unlock_all(window->win));
}

// The first access after a flush of any kind leaves at once, even from a buffer with gaps.
static void a_lone_flag_needs_no_flush(const Window *window) {
    static int rounds[BURST][3];
    const volatile int *own = window->memory;
    MPI_Datatype ends;
    MPI_Type_vector(2, 1, 2, MPI_INT, &ends);
    MPI_Type_commit(&ends);
    CHECK_OK(MPI_Win_lock_all(0, window->win));
    for (int i = 0; i < BURST && neighbour(0) == 0; i++) {
        rounds[i][0] = rounds[i][2] = i + 1;
        CHECK_OK(MPI_Put(rounds[i], 1, MPI_INT, 1, slot(window, 1, 2), 1, MPI_INT, window->win));
        CHECK_OK(MPI_Win_flush_local(1, window->win));
        CHECK_OK(MPI_Put(rounds[i], i % 2 ? 1 : 2, i % 2 ? ends : MPI_INT, 1, slot(window, 1, 0), 2,
                         MPI_INT, window->win));
        MPI_Recv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK_OK(MPI_Win_flush_local(1, window->win));
    }
    for (int i = 0; i < BURST && neighbour(0) == 1; i++) {
        while (own[0] != i + 1) {
            CHECK_OK(MPI_Win_sync(window->win));
        }
        MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
    CHECK_OK(MPI_Win_unlock_all(window->win));
    MPI_Type_free(&ends);
}

// The later ones leave when their origin has nothing else to do, whether it blocks or tests.
static void a_burst_leaves_before_a_long_wait(const Window *window) {
    static int rounds[ROUNDS];
    const volatile int *own = window->memory;
    CHECK_OK(MPI_Win_lock_all(0, window->win));
    for (int i = 0; i < ROUNDS && neighbour(0) == 0; i++) {
        rounds[i] = i + 1;
        for (int at = 0; at < BURST; at++) {
            CHECK_OK(
                MPI_Put(&rounds[i], 1, MPI_INT, 1, slot(window, 1, at), 1, MPI_INT, window->win));
        }
        for (int has_come = i % 2; !has_come;) {
            MPI_Iprobe(1, 0, MPI_COMM_WORLD, &has_come, MPI_STATUS_IGNORE);
        }
        MPI_Recv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    for (int i = 0; i < ROUNDS && neighbour(0) == 1; i++) {
        for (int at = 0; at < BURST; at++) {
            while (own[at] != i + 1) {
                CHECK_OK(MPI_Win_sync(window->win));
            }
        }
        MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
    CHECK_OK(MPI_Win_unlock_all(window->win));
}

// Datatypes and data that do and do not fit in a request, each put twice and flushed by itself.
static void short_and_long_descriptions(const Window *window) {
    static const int counts[] = {2, 300, 3, 1100, 4400};
    static int places[SLOTS / 2], values[SLOTS / 2], fetched[SLOTS];
    int to = neighbour(1);
    MPI_Aint at = slot(window, to, 0);
    CHECK_OK(MPI_Win_lock_all(0, window->win));
    for (int round = 0; round < LENGTH(counts); round++) {
        int count = counts[round];
        for (int i = 0; i < count; i++) {
            places[i] = 2 * i + rand() % 2;
            values[i] = rand();
        }
        MPI_Datatype scattered;
        MPI_Type_create_indexed_block(count, 1, places, MPI_INT, &scattered);
        MPI_Type_commit(&scattered);
        for (int again = 0; again < 2; again++) {
            CHECK_OK(MPI_Put(values, count, MPI_INT, to, at, 1, scattered, window->win));
            CHECK_OK(MPI_Win_flush(to, window->win));
        }
        MPI_Type_free(&scattered);
        CHECK_OK(MPI_Get(fetched, SLOTS, MPI_INT, to, at, SLOTS, MPI_INT, window->win));
        CHECK_OK(MPI_Win_flush(to, window->win));
        for (int i = 0; i < count; i++) {
            CHECK_EQ(fetched[places[i]], values[i]);
        }
    }
    CHECK_OK(MPI_Win_unlock_all(window->win));
}

// Only the target knows what it has attached, and a lone put hears of that by its receipt.
static void a_refusal_reaches_the_flush_of_a_lone_put(void) {
    Window window = open_window(DYNAMIC, sizeof(int));
    int to = neighbour(1), value = 1;
    CHECK_OK(MPI_Win_lock_all(0, window.win));
    for (int round = 0; round < 9; round++) {
        int is_outside = round % 3 == 2;
        MPI_Aint at = slot(&window, to, is_outside);
        CHECK_OK(MPI_Put(&value, 1, MPI_INT, to, at, 1, MPI_INT, window.win));
        CHECK_CLASS(MPI_Win_flush(to, window.win), is_outside ? MPI_ERR_RMA_RANGE : MPI_SUCCESS);
    }
    CHECK_OK(MPI_Win_unlock_all(window.win));
    close_window(&window);
}

// An offer that is refused leaves the error to the request, and the flush repeats it.
static void a_refusal_reaches_a_request(void) {
    Window window = open_window(DYNAMIC, sizeof(int));
    int to = neighbour(1), value;
    CHECK_OK(MPI_Win_lock_all(0, window.win));
    for (int round = 0; round < BURST; round++) {
        MPI_Request request;
        MPI_Aint at = slot(&window, to, 1);
        CHECK_OK(MPI_Rget(&value, 1, MPI_INT, to, at, 1, MPI_INT, window.win, &request));
        CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_RMA_RANGE);
        CHECK_CLASS(MPI_Win_flush(to, window.win), MPI_ERR_RMA_RANGE);
    }
    CHECK_OK(MPI_Win_unlock_all(window.win));
    close_window(&window);
}

int main(void) {
    MPI_Init(NULL, NULL);
    srand(neighbour(0));
    on_each_kind(ranks_that_only_add_to_each_other, sizeof(int));
    on_each_kind(bursts_at_a_target_that_computes, SLOTS * sizeof(int));
    on_each_kind(bursts_at_each_other, SLOTS * sizeof(int));
    on_each_kind(flags_that_are_polled_for, BURST * sizeof(int));
    on_each_kind(a_lone_flag_needs_no_flush, 3 * sizeof(int));
    on_each_kind(a_burst_leaves_before_a_long_wait, BURST * sizeof(int));
    on_each_kind(short_and_long_descriptions, SLOTS * sizeof(int));
    a_refusal_reaches_the_flush_of_a_lone_put();
    a_refusal_reaches_a_request();
    return MPI_Finalize();
}
