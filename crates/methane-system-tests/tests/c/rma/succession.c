// A window is as new, although it may lie where a freed one did, of these ranks or of others.
//
// ranks: 2 4

#include "check.h"

enum { ROUNDS = 200, AT_ONCE = 3, LONGEST = 20000 };

// Leaves bytes, signals and used locks all over a new window.
static MPI_Win use_new_window(MPI_Comm comm, int size, int is_shared) {
    int next = (rank_in(comm) + 1) % size_of(comm);
    unsigned char *own, mark = 0xff;
    MPI_Win win;
    if (is_shared) {
        MPI_Win_allocate_shared(size, 1, MPI_INFO_NULL, comm, &own, &win);
    } else {
        MPI_Win_allocate(size, 1, MPI_INFO_NULL, comm, &own, &win);
    }
    for (int at = 0; at < size; at++) {
        CHECK_EQ(own[at], 0);
    }
    memset(own, 0xf0, size);
    MPI_Win_fence(0, win);
    MPI_Put(&mark, 1, MPI_BYTE, next, size - 1, 1, MPI_BYTE, win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank_in(comm), 0, win);
    CHECK_EQ(own[size - 1], mark);
    MPI_Win_unlock(rank_in(comm), win);
    return win;
}

int main(void) {
    MPI_Init(NULL, NULL);
    int rank = rank_in(MPI_COMM_WORLD);
    MPI_Comm comms[4];
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comms[0]);
    MPI_Comm_split(comms[0], 0, -rank, &comms[1]);
    MPI_Comm_split(comms[0], rank % 2, 0, &comms[2]);
    MPI_Comm_split(comms[0], rank / 2, 0, &comms[3]);

    // Every rank draws the same numbers.
    srand(1);
    for (int round = 0, which = 0; round < ROUNDS; round++) {
        MPI_Win windows[AT_ONCE];
        int count = 1 + rand() % AT_ONCE;
        for (int i = 0; i < count; i++) {
            which = rand() % 4 ? which : rand() % LENGTH(comms);
            int size = 1 + rand() % LONGEST;
            windows[i] = use_new_window(comms[which], size, rand() % 2);
        }
        for (int i = 0; i < count; i++) {
            MPI_Win_free(&windows[i]);
        }
    }
    for (int i = 0; i < LENGTH(comms); i++) {
        MPI_Comm_free(&comms[i]);
    }
    return MPI_Finalize();
}
