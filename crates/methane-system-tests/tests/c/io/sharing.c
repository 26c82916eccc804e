// The shared pointer gives each write its own place, even while rank 0 stays outside MPI, and is
// moved by the call that starts an access. In atomic mode a read never sees part of a write.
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

// Rank 0 hears of the start through the file system, since an MPI call would run its keeper.
static void check_position_after_rank_1(MPI_File file, int rank, MPI_Offset expected) {
    if (rank == 1) {
        CHECK_EQ(mkdir("started", 0700), 0);
    } else if (rank == 0) {
        for (int waited = 0; rmdir("started") != 0; waited++) {
            CHECK(waited < 10 * PATIENCE_MS);
            usleep(100);
        }
        MPI_Offset position;
        CHECK_OK(MPI_File_get_position_shared(file, &position));
        CHECK_EQ(position, expected);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static void starting_moves_the_pointer(int rank, int ranks) {
    int value = 0, position = 0;
    MPI_File file = scratch_file();
    view_ints(file);
    for (int round = 0; round < WRITES; round++) {
        MPI_Request request = MPI_REQUEST_NULL;
        if (rank == 1 && round % 2 == 0) {
            CHECK_OK(MPI_File_iwrite_shared(file, &value, 1, MPI_INT, &request));
        } else if (rank == 1) {
            CHECK_OK(MPI_File_iread_shared(file, &value, 1, MPI_INT, &request));
        }
        check_position_after_rank_1(file, rank, ++position);
        CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));

        CHECK_OK(MPI_File_write_ordered_begin(file, &value, 1, MPI_INT));
        position += ranks;
        check_position_after_rank_1(file, rank, position);
        CHECK_OK(MPI_File_write_ordered_end(file, &value, MPI_STATUS_IGNORE));
    }
    CHECK_OK(MPI_File_close(&file));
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
    starting_moves_the_pointer(rank_in(MPI_COMM_WORLD), size_of(MPI_COMM_WORLD));
    overwrite_atomically(rank_in(MPI_COMM_WORLD));
    return MPI_Finalize();
}
