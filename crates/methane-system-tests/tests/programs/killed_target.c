// The target of a window on memory from malloc is killed amid short accesses, and the origin is
// told. Run on 2 ranks with --with-ft ulfm, and give the access, what the target does, and a seed.

#define _POSIX_C_SOURCE 200809L

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "killing.h"

enum { VICTIM = 1, BURST = 150, ROUNDS_ALIVE = 20, PATIENCE_IN_SECONDS = 30 };

// Each is a round of accesses, and gives the error of the call that completes them. No other call
// may fail. `round` counts those before it.
typedef int Access(MPI_Win window, int target, long round);

static int put(MPI_Win window, int target, long round) {
    CHECK_OK(MPI_Put(&round, 1, MPI_LONG, target, 0, 1, MPI_LONG, window));
    return MPI_Win_flush(target, window);
}

static int accumulate(MPI_Win window, int target, long round) {
    long one = 1, sum = -1;
    CHECK_OK(MPI_Accumulate(&one, 1, MPI_LONG, target, 0, 1, MPI_LONG, MPI_SUM, window));
    CHECK_OK(MPI_Fetch_and_op(&one, &sum, MPI_LONG, target, 0, MPI_SUM, window));
    int code = MPI_Win_flush(target, window);
    CHECK(code != MPI_SUCCESS || sum == 2 * round + 1);
    return code;
}

// Puts, and gets of what the round before has put, for more than one batch.
static int burst(MPI_Win window, int target, long round) {
    long next = round + 1, seen[BURST];
    for (int i = 0; i < BURST; i++) {
        MPI_Aint to = 2 * i + next % 2, from = 2 * i + round % 2;
        seen[i] = -1;
        CHECK_OK(MPI_Put(&next, 1, MPI_LONG, target, to, 1, MPI_LONG, window));
        CHECK_OK(MPI_Get(&seen[i], 1, MPI_LONG, target, from, 1, MPI_LONG, window));
    }
    int code = MPI_Win_flush_all(window);
    for (int i = 0; i < BURST && code == MPI_SUCCESS; i++) {
        CHECK_EQ(seen[i], round);
    }
    return code;
}

static int rget(MPI_Win window, int target, long round) {
    long seen = -1;
    MPI_Request request;
    CHECK_OK(MPI_Rget(&seen, 1, MPI_LONG, target, 0, 1, MPI_LONG, window, &request));
    int code = MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(code != MPI_SUCCESS || seen == 0);
    int flushed = round % 2 ? MPI_Win_flush(target, window) : MPI_SUCCESS;
    return code != MPI_SUCCESS ? code : flushed;
}

static Access *access_named(const char *name) {
    static const struct {
        const char *name;
        Access *access;
    } known[] = {{"put", put}, {"accumulate", accumulate}, {"burst", burst}, {"rget", rget}};
    for (int i = 0; i < LENGTH(known); i++) {
        if (strcmp(name, known[i].name) == 0) {
            return known[i].access;
        }
    }
    FAIL("there is no access called %s", name);
}

// The next access that this process serves is its end, and the kernel refuses any copy.
static void lose_memory(MPI_Win window) {
    void *memory;
    int is_set;
    CHECK_OK(MPI_Win_get_attr(window, MPI_WIN_BASE, &memory, &is_set));
    CHECK_EQ(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}), 0);
    CHECK_EQ(mprotect(memory, sysconf(_SC_PAGESIZE), PROT_NONE), 0);
}

// A target that waits is left errands, one that accesses is made offers, and one that computes is
// reached through the kernel. It is killed at a random moment, or for an odd seed amid an access.
static void be_killed(MPI_Win window, Access *access, const char *manner, unsigned seed) {
    MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    srand(seed);
    long nanoseconds = rand() % 10000000;
    if (seed % 2 == 0) {
        die_after(nanoseconds);
    }
    double end = MPI_Wtime() + nanoseconds * 1e-9;
    int waits = strcmp(manner, "waiting") == 0;
    for (long round = 0;; round++) {
        if (seed % 2 == 1 && (waits || MPI_Wtime() > end)) {
            lose_memory(window);
            end += PATIENCE_IN_SECONDS;
        }
        if (waits) {
            MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        } else if (strcmp(manner, "accessing") == 0) {
            CHECK_OK(access(window, 0, round));
        }
    }
}

// Once one round has failed, so does every later one.
static void outlive(MPI_Win window, Access *access) {
    double deadline = MPI_Wtime() + PATIENCE_IN_SECONDS;
    long round = 0;
    int code;
    while (round < ROUNDS_ALIVE) {
        CHECK_OK(access(window, VICTIM, round++));
    }
    CHECK_OK(MPI_Send(NULL, 0, MPI_BYTE, VICTIM, 0, MPI_COMM_WORLD));
    do {
        CHECK(MPI_Wtime() < deadline);
        code = access(window, VICTIM, round++);
    } while (code == MPI_SUCCESS);
    CHECK_CLASS(code, MPIX_ERR_PROC_FAILED);
    for (int again = 0; again < ROUNDS_ALIVE; again++) {
        CHECK_CLASS(access(window, VICTIM, round), MPIX_ERR_PROC_FAILED);
    }
}

int main(int argc, char **argv) {
    MPI_Init(NULL, NULL);
    return_errors();
    CHECK_EQ(argc, 4);
    size_t page = sysconf(_SC_PAGESIZE);
    void *memory = memset(aligned_alloc(page, page), 0, page);
    MPI_Win window;
    MPI_Win_create(memory, page, sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    CHECK_OK(MPI_Win_lock_all(0, window));
    if (rank_in(MPI_COMM_WORLD) == VICTIM) {
        be_killed(window, access_named(argv[1]), argv[2], atoi(argv[3]));
    }
    outlive(window, access_named(argv[1]));
    MPI_Win_unlock_all(window);
    CHECK_CLASS(MPI_Win_free(&window), MPIX_ERR_PROC_FAILED);
    free(memory);
    puts("survived");
    return MPI_Finalize();
}
