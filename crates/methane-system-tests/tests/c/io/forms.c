// Each form of a collective write and read moves the same interleaved data, and a read that meets
// the end of the file counts what it got and leaves the rest of the buffer alone.
//
// ranks: 1 3

#include "files.h"

enum { BLOCK = 5, COUNT = 200000 };
enum form { BLOCKING, NONBLOCKING, SPLIT, LARGE, FORMS };

static void write_all(MPI_File file, enum form form, const int *data, MPI_Status *status) {
    MPI_Request request;
    if (form == BLOCKING) {
        CHECK_OK(MPI_File_write_all(file, data, COUNT, MPI_INT, status));
    } else if (form == NONBLOCKING) {
        CHECK_OK(MPI_File_iwrite_all(file, data, COUNT, MPI_INT, &request));
        CHECK_OK(MPI_Wait(&request, status));
    } else if (form == SPLIT) {
        CHECK_OK(MPI_File_write_all_begin(file, data, COUNT, MPI_INT));
        CHECK_OK(MPI_File_write_all_end(file, data, status));
    } else {
        CHECK_OK(MPI_File_write_all_c(file, data, COUNT, MPI_INT, status));
    }
}

static void read_all(MPI_File file, enum form form, int *room, int count, MPI_Status *status) {
    MPI_Request request;
    if (form == BLOCKING) {
        CHECK_OK(MPI_File_read_at_all(file, 0, room, count, MPI_INT, status));
    } else if (form == NONBLOCKING) {
        CHECK_OK(MPI_File_iread_at_all(file, 0, room, count, MPI_INT, &request));
        CHECK_OK(MPI_Wait(&request, status));
    } else if (form == SPLIT) {
        CHECK_OK(MPI_File_read_at_all_begin(file, 0, room, count, MPI_INT));
        CHECK_OK(MPI_File_read_at_all_end(file, room, status));
    } else {
        CHECK_OK(MPI_File_read_at_all_c(file, 0, room, count, MPI_INT, status));
    }
}

static void interleave(enum form form) {
    int rank = rank_in(MPI_COMM_WORLD), ranks = size_of(MPI_COMM_WORLD);
    int *data = allocate(COUNT, sizeof(int)), *room = allocate(COUNT * ranks, sizeof(int));
    for (int i = 0; i < COUNT; i++) {
        data[i] = (i / BLOCK * ranks + rank) * BLOCK + i % BLOCK;
    }
    MPI_Status status;
    MPI_Offset position;
    MPI_File file = scratch_file();
    view_blocks(file, BLOCK);
    write_all(file, form, data, &status);
    CHECK_EQ(ints_in(&status), COUNT);
    CHECK_OK(MPI_File_get_position(file, &position));
    CHECK_EQ(position, COUNT);
    read_all(file, form, room, COUNT, &status);
    CHECK(memcmp(room, data, COUNT * sizeof(int)) == 0);

    view_ints(file);
    CHECK_OK(MPI_File_read(file, room, COUNT * ranks, MPI_INT, &status));
    for (int i = 0; i < COUNT * ranks; i++) {
        CHECK_EQ(room[i], i);
    }
    CHECK_OK(MPI_File_close(&file));
    free(data);
    free(room);
}

static void read_past_the_end(enum form form, const char *buffering) {
    int five[] = {0, 1, 2, 3, 4}, room[10];
    MPI_Status status;
    MPI_Info info;
    MPI_File file = scratch_file();
    MPI_Info_create(&info);
    MPI_Info_set(info, "romio_cb_read", buffering);
    CHECK_OK(MPI_File_set_info(file, info));
    MPI_Info_free(&info);
    int count = rank_in(MPI_COMM_WORLD) == 0 ? LENGTH(five) : 0;
    CHECK_OK(MPI_File_write_at_all(file, 0, five, count, MPI_INT, &status));

    memset(room, -1, sizeof room);
    read_all(file, form, room, LENGTH(room), &status);
    CHECK_EQ(ints_in(&status), 5);
    for (int i = 0; i < LENGTH(room); i++) {
        CHECK_EQ(room[i], i < 5 ? i : -1);
    }
    CHECK_OK(MPI_File_close(&file));
}

// Ranks may complete them in different orders.
static void overlap_two_writes(void) {
    int rank = rank_in(MPI_COMM_WORLD), values[] = {1, 2, 3, 4}, room[4];
    MPI_Request requests[2];
    MPI_File file = scratch_file();
    view_blocks(file, 1);
    CHECK_OK(MPI_File_iwrite_all(file, values, 2, MPI_INT, &requests[0]));
    CHECK_OK(MPI_File_iwrite_all(file, values + 2, 2, MPI_INT, &requests[1]));
    CHECK_OK(MPI_Wait(&requests[rank % 2], MPI_STATUS_IGNORE));
    CHECK_OK(MPI_Wait(&requests[1 - rank % 2], MPI_STATUS_IGNORE));
    CHECK_OK(MPI_File_read_at(file, 0, room, 4, MPI_INT, MPI_STATUS_IGNORE));
    CHECK(memcmp(room, values, sizeof room) == 0);
    CHECK_OK(MPI_File_close(&file));
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    for (enum form form = BLOCKING; form < FORMS; form++) {
        interleave(form);
        read_past_the_end(form, "enable");
        read_past_the_end(form, "disable");
    }
    overlap_two_writes();
    return MPI_Finalize();
}
