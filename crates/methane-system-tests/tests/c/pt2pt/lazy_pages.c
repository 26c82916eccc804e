// A long message arrives even if the kernel will not copy its buffer, as with a device's memory.
// Here the pages are opened by a signal handler.
//
// ranks: 2 3

#define _DEFAULT_SOURCE

#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"

enum { LONG = 1 << 20, ROUNDS = 80 };

static char *memory;
static size_t page;

static void open_page(int signal, siginfo_t *info, void *context) {
    (void)signal, (void)context;
    size_t offset = (uintptr_t)info->si_addr - (uintptr_t)memory;
    if (offset >= LONG || mprotect(memory + offset / page * page, page, PROT_READ | PROT_WRITE)) {
        abort();
    }
}

// A socket would hand the pages to the kernel too, and has no other way.
static int all_share_memory(void) {
    MPI_Comm node;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    int is_everyone = size_of(node) == size_of(MPI_COMM_WORLD);
    MPI_Comm_free(&node);
    const char *setting = getenv("METHANE_SHM");
    return is_everyone && (setting == NULL || strcmp(setting, "off") != 0);
}

int main(void) {
    MPI_Init(NULL, NULL);
    if (!all_share_memory()) {
        return MPI_Finalize();
    }
    int me = rank_in(MPI_COMM_WORLD);
    page = sysconf(_SC_PAGESIZE);
    memory = mmap(NULL, LONG, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = open_page, .sa_flags = SA_SIGINFO}, NULL);
    for (int round = 1; me < 2 && round <= ROUNDS; round++) {
        memset(memory, me == 0 ? round : 0, LONG);
        // The sender's pages, the receiver's, both or neither.
        if (round >> me & 1) {
            CHECK(mprotect(memory, LONG, PROT_NONE) == 0);
        }
        if (me == 0) {
            CHECK_OK(MPI_Send(memory, LONG, MPI_CHAR, 1, 0, MPI_COMM_WORLD));
        } else {
            CHECK_OK(MPI_Recv(memory, LONG, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
        }
        for (size_t at = 0; at < LONG; at += 1021) {
            CHECK_EQ(memory[at], round);
        }
    }
    return MPI_Finalize();
}
