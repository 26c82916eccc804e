// A message of 2^31 bytes, which only the large-count calls can count.
//
// ranks: 2

#define _GNU_SOURCE
#include "ring.h"

#include <sys/mman.h>
#include <unistd.h>

static const size_t TOTAL = (size_t)1 << 31, WINDOW = (size_t)1 << 24;

// Addresses for the whole message, all but the last window backed by the same memory.
static char *folded_buffer(void) {
    int file = memfd_create("buffer", 0), access = PROT_READ | PROT_WRITE;
    CHECK(file >= 0 && ftruncate(file, (off_t)WINDOW) == 0);
    char *buffer = mmap(NULL, TOTAL, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(buffer != MAP_FAILED);
    for (size_t offset = 0; offset < TOTAL - WINDOW; offset += WINDOW) {
        CHECK(mmap(buffer + offset, WINDOW, access, MAP_SHARED | MAP_FIXED | MAP_POPULATE, file, 0) !=
              MAP_FAILED);
    }
    close(file);
    return buffer;
}

int main(void) {
    MPI_Init(NULL, NULL);
    char *buffer = folded_buffer();
    if (me() == 0) {
        buffer[0] = 'a';
        buffer[TOTAL - 1] = 'z';
        MPI_Send_c(buffer, (MPI_Count)TOTAL, MPI_BYTE, 1, 0, WORLD);
    } else {
        int count;
        MPI_Count large;
        MPI_Status status;
        MPI_Recv_c(buffer, (MPI_Count)TOTAL, MPI_BYTE, 0, 0, WORLD, &status);
        CHECK(buffer[0] == 'a' && buffer[TOTAL - 1] == 'z');
        MPI_Get_count_c(&status, MPI_BYTE, &large);
        CHECK_EQ(large, TOTAL);
        MPI_Get_count(&status, MPI_BYTE, &count);
        CHECK_EQ(count, MPI_UNDEFINED);
        check_status(&status, 0, 0, (int)(TOTAL / sizeof(int)));
    }
    MPI_Finalize();
}
