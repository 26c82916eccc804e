// One origin's accumulates take effect once each and in order, whether they go alone or in batches,
// and whichever call closes their epoch.
//
// ranks: 2 5
// env: METHANE_SHM=off

#include "windows.h"

enum { SLOTS = 1500, ACCESSES = 90, ROUNDS = 48 };

// What the next rank's window will hold once the accesses so far have been done.
static long model[SLOTS];

typedef struct {
    long operand[SLOTS], compared, fetched[SLOTS], expected[SLOTS];
} Access;

static Access accesses[ACCESSES];

// Every access covers the first slot, so any two conflict. Most are short enough for a batch.
static int some_count(void) {
    static const int counts[] = {1, 1, 1, 1, 2, 3, 60, 128, 129, 600, SLOTS};
    return counts[rand() % (rand() % 4 ? 7 : LENGTH(counts))];
}

static void change_model(const long *operand, int count, int stride, MPI_Op op) {
    for (int i = 0; i < count && op != MPI_NO_OP; i++) {
        model[i * stride] = operand[i] + (op == MPI_SUM ? model[i * stride] : 0);
    }
}

// Returns how many slots it fetches.
static int access_at_random(const Window *window, Access *access, int is_passive) {
    int to = neighbour(1), count = some_count();
    MPI_Aint at = window->starts[to];
    MPI_Op op = rand() % 3 ? MPI_SUM : MPI_REPLACE;
    long *operand = access->operand;
    for (int i = 0; i < count; i++) {
        operand[i] = rand() % 1000;
    }
    memcpy(access->expected, model, sizeof model);
    switch (rand() % 8) {
    case 0:
        access->compared = model[0] + rand() % 2;
        CHECK_OK(MPI_Compare_and_swap(operand, &access->compared, access->fetched, MPI_LONG, to, at,
                                      window->win));
        change_model(operand, access->compared == model[0], 1, MPI_REPLACE);
        return 1;
    case 1:
        op = rand() % 2 ? op : MPI_NO_OP;
        CHECK_OK(MPI_Get_accumulate(operand, count, MPI_LONG, access->fetched, count, MPI_LONG, to, at,
                                    count, MPI_LONG, op, window->win));
        change_model(operand, count, 1, op);
        return count;
    case 2:
        count = (count + 1) / 2;
        MPI_Datatype alternate;
        MPI_Type_vector(count, 1, 2, MPI_LONG, &alternate);
        MPI_Type_commit(&alternate);
        CHECK_OK(MPI_Accumulate(operand, count, MPI_LONG, to, at, 1, alternate, op, window->win));
        MPI_Type_free(&alternate);
        change_model(operand, count, 2, op);
        return 0;
    case 3:
        if (is_passive) {
            MPI_Request request;
            CHECK_OK(MPI_Rget_accumulate(operand, count, MPI_LONG, access->fetched, count, MPI_LONG, to,
                                         at, count, MPI_LONG, op, window->win, &request));
            CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
            change_model(operand, count, 1, op);
            return count;
        }
        break;
    }
    CHECK_OK(MPI_Accumulate(operand, count, MPI_LONG, to, at, count, MPI_LONG, op, window->win));
    change_model(operand, count, 1, op);
    return 0;
}

// A lock on all is only flushed, so that the results must come without an unlock.
static void close_epoch(Epoch epoch, MPI_Win win) {
    if (epoch == FENCE) {
        CHECK_OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, win));
    } else if (epoch == POST) {
        CHECK_OK(MPI_Win_complete(win));
        CHECK_OK(MPI_Win_wait(win));
    } else {
        CHECK_OK(epoch == LOCK ? MPI_Win_unlock(neighbour(1), win) : MPI_Win_flush_local_all(win));
    }
}

static void expect_previous_model(const Window *window) {
    static long wanted[SLOTS];
    MPI_Sendrecv(model, SLOTS, MPI_LONG, neighbour(1), 0, wanted, SLOTS, MPI_LONG, neighbour(-1), 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK(memcmp(window->memory, wanted, sizeof wanted) == 0);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void bursts_of_accumulates(const Window *window) {
    memset(model, 0, sizeof model);
    for (int round = 0; round < ROUNDS; round++) {
        Epoch epoch = round % EPOCH_KINDS;
        int fetches[ACCESSES], count = 1 + rand() % (rand() % 2 ? 5 : ACCESSES);
        open_epoch(epoch, window->win);
        for (int i = 0; i < count; i++) {
            fetches[i] = access_at_random(window, &accesses[i], epoch >= LOCK);
        }
        close_epoch(epoch, window->win);
        for (int i = 0; i < count; i++) {
            CHECK(memcmp(accesses[i].fetched, accesses[i].expected, fetches[i] * sizeof(long)) == 0);
        }
        if (epoch == LOCK_ALL) {
            CHECK_OK(MPI_Win_unlock_all(window->win));
        }
        expect_previous_model(window);
    }
}

int main(void) {
    MPI_Init(NULL, NULL);
    srand(neighbour(0));
    on_each_kind(bursts_of_accumulates, sizeof model);
    return MPI_Finalize();
}
