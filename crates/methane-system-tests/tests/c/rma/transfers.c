// Data goes round a ring by every kind of access, in every kind of epoch, with and without holes.
//
// ranks: 1 2 3
// env: METHANE_SHM=off
// env: METHANE_SINGLE_COPY=off

#include "windows.h"

enum { MOST = 40001 };

static void begin(Epoch epoch, MPI_Win win) {
    MPI_Barrier(MPI_COMM_WORLD);
    open_epoch(epoch, win);
}

static void end(Epoch epoch, MPI_Win win) {
    if (epoch == FENCE) {
        CHECK_OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, win));
    } else if (epoch == POST) {
        CHECK_OK(MPI_Win_complete(win));
        for (int is_over = 0; !is_over;) {
            CHECK_OK(MPI_Win_test(win, &is_over));
        }
    } else {
        CHECK_OK(epoch == LOCK ? MPI_Win_unlock(neighbour(1), win) : MPI_Win_unlock_all(win));
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

// Every `stride`th int, of `count`, is `times` the pattern of `rank`, and the others are zero.
static void check_pattern(const int *values, int count, int stride, int times, int rank) {
    for (int i = 0; i < count * stride; i++) {
        CHECK_EQ(values[i], i % stride == 0 ? times * (i / stride + rank) : 0);
    }
}

static void go_round(const Window *window, Epoch epoch, int count, int stride) {
    int to = neighbour(1), from = neighbour(-1), me = neighbour(0);
    int *data = allocate(count, sizeof(int)), *fetched = allocate(count, sizeof(int));
    MPI_Win win = window->win;
    MPI_Aint at = window->starts[to];
    MPI_Datatype layout;
    MPI_Type_vector(count, 1, stride, MPI_INT, &layout);
    MPI_Type_commit(&layout);
    for (int i = 0; i < count; i++) {
        data[i] = i + me;
    }
    memset(window->memory, 0, count * stride * sizeof(int));

    begin(epoch, win);
    CHECK_OK(MPI_Put(data, count, MPI_INT, to, at, 1, layout, win));
    end(epoch, win);
    check_pattern(window->memory, count, stride, 1, from);

    begin(epoch, win);
    CHECK_OK(MPI_Accumulate(data, count, MPI_INT, to, at, 1, layout, MPI_SUM, win));
    CHECK_OK(MPI_Get_accumulate(data, count, MPI_INT, fetched, count, MPI_INT, to, at, 1, layout,
                                MPI_SUM, win));
    end(epoch, win);
    check_pattern(fetched, count, 1, 2, me);
    check_pattern(window->memory, count, stride, 3, from);

    begin(epoch, win);
    CHECK_OK(MPI_Get(fetched, count, MPI_INT, to, at, 1, layout, win));
    MPI_Type_free(&layout);
    end(epoch, win);
    check_pattern(fetched, count, 1, 3, me);
    free(data);
    free(fetched);
}

static void in_every_epoch(const Window *window) {
    static const int counts[] = {1, 1025, MOST};
    for (Epoch epoch = FENCE; epoch < EPOCH_KINDS; epoch++) {
        for (int i = 0; i < LENGTH(counts); i++) {
            go_round(window, epoch, counts[i], 1 + (epoch + i) % 2);
        }
    }
}

// A request is over when its buffer can be used, with the epoch still open.
static void with_requests(const Window *window) {
    int to = neighbour(1), *data = allocate(MOST, sizeof(int));
    MPI_Aint at = window->starts[to];
    MPI_Request request;
    for (int i = 0; i < MOST; i++) {
        data[i] = i + 7;
    }
    CHECK_OK(MPI_Win_lock(MPI_LOCK_SHARED, to, 0, window->win));
    CHECK_OK(MPI_Rput(data, MOST, MPI_INT, to, at, MOST, MPI_INT, window->win, &request));
    CHECK_OK(MPI_Win_flush(to, window->win));
    CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK_OK(
        MPI_Raccumulate(data, MOST, MPI_INT, to, at, MOST, MPI_INT, MPI_SUM, window->win, &request));
    CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK_OK(MPI_Rget_accumulate(NULL, 0, MPI_DATATYPE_NULL, data, MOST, MPI_INT, to, at, MOST,
                                 MPI_INT, MPI_NO_OP, window->win, &request));
    CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    check_pattern(data, MOST, 1, 2, 7);
    memset(data, 0, MOST * sizeof(int));
    CHECK_OK(MPI_Rget(data, MOST, MPI_INT, to, at, MOST, MPI_INT, window->win, &request));
    CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    check_pattern(data, MOST, 1, 2, 7);
    CHECK_OK(MPI_Win_unlock(to, window->win));
    free(data);
}

int main(void) {
    MPI_Init(NULL, NULL);
    on_each_kind(in_every_epoch, 2 * MOST * sizeof(int));
    on_each_kind(with_requests, MOST * sizeof(int));
    return MPI_Finalize();
}
