// Nothing that a forked child does to blocks from MPI_Alloc_mem reaches its parent, and it has the
// short ones as they were at the fork.
//
// ranks: 1 2

#include "check.h"

#include <sys/wait.h>
#include <unistd.h>

enum { SHORT = 5000, LONG = 1 << 20 };

static char *filled(int length, char value) {
    char *block;
    CHECK_OK(MPI_Alloc_mem(length, MPI_INFO_NULL, &block));
    return memset(block, value, length);
}

static void check_filled(const char *block, int length, char value) {
    for (int i = 0; i < length; i++) {
        CHECK_EQ(block[i], value);
    }
}

static void await(pid_t child) {
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void a_child_writes_frees_and_allocates(int length) {
    char *block = filled(length, 1);
    CHECK_OK(MPI_Free_mem(filled(length, 0)));
    int pipe_ends[2];
    CHECK_EQ(pipe(pipe_ends), 0);
    pid_t child = fork();
    if (child == 0) {
        char go;
        close(pipe_ends[1]);
        CHECK_EQ(read(pipe_ends[0], &go, 1), 1);
        if (length == SHORT) {
            check_filled(block, length, 1);
        }
        filled(length, 3);
        memset(block, 3, length);
        pid_t grandchild = fork();
        if (grandchild == 0) {
            check_filled(block, length, 3);
            memset(block, 4, length);
            _exit(EXIT_SUCCESS);
        }
        await(grandchild);
        check_filled(block, length, 3);
        CHECK_OK(MPI_Free_mem(block));
        filled(length, 3);
        _exit(EXIT_SUCCESS);
    }
    char *later = filled(length, 2);
    memset(block, 2, length);
    CHECK_EQ(write(pipe_ends[1], "", 1), 1);
    await(child);
    check_filled(block, length, 2);
    check_filled(later, length, 2);
    CHECK_OK(MPI_Free_mem(block));
    CHECK_OK(MPI_Free_mem(later));
    close(pipe_ends[0]);
    close(pipe_ends[1]);
}

static void a_window_is_still_shared_with_the_other_ranks(void) {
    char *block = filled(SHORT, 0), value = 5;
    MPI_Win window;
    MPI_Win_create(block, SHORT, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    a_child_writes_frees_and_allocates(SHORT);
    MPI_Win_fence(0, window);
    int other = size_of(MPI_COMM_WORLD) - 1 - rank_in(MPI_COMM_WORLD);
    MPI_Put(&value, 1, MPI_CHAR, other, 0, 1, MPI_CHAR, window);
    MPI_Win_fence(0, window);
    CHECK_EQ(block[0], value);
    MPI_Win_free(&window);
    CHECK_OK(MPI_Free_mem(block));
}

int main(void) {
    MPI_Init(NULL, NULL);
    a_child_writes_frees_and_allocates(SHORT);
    a_child_writes_frees_and_allocates(LONG);
    a_window_is_still_shared_with_the_other_ranks();
    MPI_Finalize();
}
