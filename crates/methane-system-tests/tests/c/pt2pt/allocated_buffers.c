// Long messages between blocks from MPI_Alloc_mem, which peers map, and which come and go.
//
// ranks: 2 3

#include "check.h"

#include <sys/wait.h>
#include <unistd.h>

enum { ROUNDS = 6, COUNT = 100003 };

// A huge block is too large to be kept for reuse once it is freed.
static int *allocate_block(int is_huge) {
    MPI_Aint bytes = is_huge ? 65 << 20 : 2 * COUNT * sizeof(int);
    int *block;
    CHECK_OK(MPI_Alloc_mem(bytes, MPI_INFO_NULL, &block));
    return block;
}

static void fill(int *numbers, int first) {
    for (int i = 0; i < COUNT; i++) {
        numbers[i] = first + i;
    }
}

static void check_filled(const int *numbers, int first) {
    for (int i = 0; i < COUNT; i++) {
        CHECK_EQ(numbers[i], first + i);
    }
}

// A block is freed as soon as its send is over, and the next takes its address.
static void pass_round_the_ring(int round) {
    int rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    int left = (rank + size - 1) % size, right = (rank + 1) % size;
    int *data = allocate_block(round >= ROUNDS / 2), *room = allocate_block(round % 2);
    MPI_Request request;
    fill(data + round, rank + round);
    MPI_Irecv(room + COUNT, COUNT, MPI_INT, left, 0, MPI_COMM_WORLD, &request);
    MPI_Send(data + round, COUNT, MPI_INT, right, 0, MPI_COMM_WORLD);
    CHECK_OK(MPI_Free_mem(data));
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check_filled(room + COUNT, left + round);
    CHECK_OK(MPI_Free_mem(room));
}

static void a_child_frees_only_its_own_view(void) {
    int *block = allocate_block(1), status;
    fill(block, 1);
    pid_t child = fork();
    if (child == 0) {
        _exit(MPI_Free_mem(block));
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    check_filled(block, 1);
    CHECK_OK(MPI_Free_mem(block));
}

int main(void) {
    MPI_Init(NULL, NULL);
    for (int round = 0; round < ROUNDS; round++) {
        pass_round_the_ring(round);
    }
    a_child_frees_only_its_own_view();
    MPI_Finalize();
}
