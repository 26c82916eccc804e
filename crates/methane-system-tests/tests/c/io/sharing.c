// The shared pointer gives each write its own place, even while rank 0 stays outside MPI, and in
// atomic mode a read never sees part of a write.
//
// ranks: 3

#define _DEFAULT_SOURCE

#include <sys/stat.h>
#include <unistd.h>

#include "files.h"

enum { WRITES = 20, CELLS = 64, PATIENCE_MS = 120000 };

static void stay_away_until_the_file_has(MPI_Offset bytes) {
    struct stat status;
    for (int waited = 0; waited < PATIENCE_MS; waited++) {
        if (stat("scratch", &status) == 0 && status.st_size == bytes) {
            return;
        }
        usleep(1000);
    }
    FAIL("the other ranks did not finish their writes");
}

static void append_while_rank_0_is_away(int rank, int ranks) {
    int total = WRITES * (ranks - 1);
    MPI_File file = scratch_file();
    view_ints(file);
    if (rank == 0) {
        stay_away_until_the_file_has(total * (MPI_Offset)sizeof(int));
    }
    for (int i = 0; rank > 0 && i < WRITES; i++) {
        int value = rank * WRITES + i;
        CHECK_OK(MPI_File_write_shared(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE));
    }
    CHECK_OK(MPI_File_write_ordered(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE));
    MPI_Offset position;
    CHECK_OK(MPI_File_get_position_shared(file, &position));
    CHECK_EQ(position, total + ranks);

    int *all = allocate(position, sizeof(int)), *seen = allocate(ranks, sizeof(int));
    CHECK_OK(MPI_File_read_all(file, all, (int)position, MPI_INT, MPI_STATUS_IGNORE));
    for (int i = 0; i < total; i++) {
        CHECK_EQ(all[i] % WRITES, seen[all[i] / WRITES]++);
    }
    for (int i = 0; i < ranks; i++) {
        CHECK_EQ(all[total + i], i);
    }
    CHECK_OK(MPI_File_close(&file));
    free(all);
    free(seen);
}

static void overwrite_atomically(int rank) {
    int cells[CELLS];
    MPI_Datatype spaced;
    MPI_File file = scratch_file();
    MPI_Type_create_resized(MPI_INT, 0, 4 * 4096, &spaced);
    MPI_Type_commit(&spaced);
    CHECK_OK(MPI_File_set_view(file, 0, MPI_INT, spaced, "native", MPI_INFO_NULL));
    CHECK_OK(MPI_File_set_atomicity(file, 1));
    for (int round = 0; round < 100; round++) {
        memset(cells, round + rank, sizeof cells);
        CHECK_OK(MPI_File_write_at(file, 0, cells, CELLS, MPI_INT, MPI_STATUS_IGNORE));
        CHECK_OK(MPI_File_read_at(file, 0, cells, CELLS, MPI_INT, MPI_STATUS_IGNORE));
        for (int i = 1; i < CELLS; i++) {
            CHECK_EQ(cells[i], cells[0]);
        }
    }
    MPI_Type_free(&spaced);
    CHECK_OK(MPI_File_close(&file));
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    append_while_rank_0_is_away(rank_in(MPI_COMM_WORLD), size_of(MPI_COMM_WORLD));
    overwrite_atomically(rank_in(MPI_COMM_WORLD));
    return MPI_Finalize();
}
