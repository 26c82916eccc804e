// Each misuse of a file, and each refusal by the system, has its own class on every rank.
//
// ranks: 2

#include "files.h"

static int open_as(const char *name, int mode, MPI_File *file) {
    return MPI_File_open(MPI_COMM_WORLD, name, mode, MPI_INFO_NULL, file);
}

static void opening(int rank) {
    MPI_File file, existing = scratch_file();
    int exclusive = MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_WRONLY;
    CHECK_CLASS(open_as("missing", MPI_MODE_RDONLY, &file), MPI_ERR_NO_SUCH_FILE);
    CHECK(file == MPI_FILE_NULL);
    CHECK_CLASS(open_as("scratch", exclusive, &file), MPI_ERR_FILE_EXISTS);
    CHECK_CLASS(open_as(".", MPI_MODE_RDONLY, &file), MPI_ERR_BAD_FILE);
    CHECK_CLASS(open_as("scratch", MPI_MODE_CREATE, &file), MPI_ERR_AMODE);
    CHECK_CLASS(open_as("scratch", MPI_MODE_RDONLY | MPI_MODE_CREATE, &file), MPI_ERR_AMODE);
    CHECK_CLASS(open_as("scratch", MPI_MODE_RDONLY | 1 << 20, &file), MPI_ERR_AMODE);
    int differing = rank == 0 ? MPI_MODE_RDONLY : MPI_MODE_RDWR;
    CHECK_CLASS(open_as("scratch", differing, &file), MPI_ERR_NOT_SAME);

    CHECK_OK(open_as("ufs:scratch", MPI_MODE_RDONLY | MPI_MODE_SEQUENTIAL, &file));
    CHECK_CLASS(MPI_File_write_shared(file, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE),
                MPI_ERR_READ_ONLY);
    CHECK_CLASS(MPI_File_seek(file, 0, MPI_SEEK_SET), MPI_ERR_UNSUPPORTED_OPERATION);
    CHECK_OK(MPI_File_close(&file));
    CHECK_CLASS(MPI_File_sync(file), MPI_ERR_FILE);
    CHECK_OK(MPI_File_close(&existing));
    CHECK_CLASS(MPI_File_delete("scratch", MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE);
}

static int view_two_blocks(MPI_File file, int first, int second) {
    MPI_Datatype filetype;
    MPI_Type_create_indexed_block(2, 2, (int[]){first, second}, MPI_INT, &filetype);
    MPI_Type_commit(&filetype);
    int code = MPI_File_set_view(file, 100, MPI_INT, filetype, "native", MPI_INFO_NULL);
    MPI_Type_free(&filetype);
    return code;
}

static void accessing(int rank) {
    int value = 0;
    MPI_Status status;
    MPI_File file = scratch_file();
    view_ints(file);
    CHECK_CLASS(MPI_File_write_at(file, -1, &value, 1, MPI_INT, &status), MPI_ERR_ARG);
    CHECK_CLASS(MPI_File_write_at(file, 1LL << 62, &value, 1, MPI_INT, &status), MPI_ERR_ARG);
    CHECK_CLASS(MPI_File_write(file, &value, 3, MPI_BYTE, &status), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_File_seek(file, -1, MPI_SEEK_CUR), MPI_ERR_ARG);
    CHECK_CLASS(MPI_File_seek_shared(file, -1, MPI_SEEK_END), MPI_ERR_ARG);
    CHECK_CLASS(MPI_File_set_size(file, rank), MPI_ERR_NOT_SAME);
    CHECK_CLASS(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "martian", MPI_INFO_NULL),
                MPI_ERR_UNSUPPORTED_DATAREP);
    MPI_Datatype filetype = rank == 1 ? MPI_SHORT : MPI_INT;
    CHECK_CLASS(MPI_File_set_view(file, 0, MPI_INT, filetype, "native", MPI_INFO_NULL),
                MPI_ERR_TYPE);
    CHECK_CLASS(view_two_blocks(file, -2, 2), MPI_ERR_IO);
    CHECK_CLASS(view_two_blocks(file, 4, 0), MPI_ERR_IO);
    CHECK_CLASS(view_two_blocks(file, 0, 1), MPI_ERR_IO);
    CHECK_OK(view_two_blocks(file, 0, 3));

    CHECK_OK(MPI_File_read_all_begin(file, &value, 1, MPI_INT));
    CHECK_CLASS(MPI_File_read_all_begin(file, &value, 1, MPI_INT), MPI_ERR_IO);
    CHECK_CLASS(MPI_File_write_all_end(file, &value, &status), MPI_ERR_IO);
    CHECK_OK(MPI_File_read_all_end(file, &value, &status));
    CHECK_OK(MPI_File_close(&file));
}

static int handled;

// cppcheck-suppress constParameter ; MPI sets the signature
static void count_error(MPI_File *file, int *code, ...) {
    handled += *file != MPI_FILE_NULL && *code != MPI_SUCCESS;
}

static void filling_the_disk(void) {
    int values[100] = {0};
    MPI_File file;
    MPI_Request request;
    MPI_Errhandler handler;
    CHECK_OK(open_as("/dev/full", MPI_MODE_WRONLY, &file));
    MPI_File_create_errhandler(count_error, &handler);
    MPI_File_set_errhandler(file, handler);
    MPI_Errhandler_free(&handler);
    view_blocks(file, 1);
    CHECK_CLASS(MPI_File_read(file, values, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_ACCESS);
    CHECK_CLASS(MPI_File_write(file, values, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_NO_SPACE);
    CHECK_OK(MPI_File_iwrite_all(file, values, LENGTH(values), MPI_INT, &request));
    CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_NO_SPACE);
    CHECK_EQ(handled, 3);
    CHECK_OK(MPI_File_close(&file));
}

static void closing(void) {
    MPI_File file;
    MPI_Errhandler handler;
    CHECK_OK(open_as("doomed", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, &file));
    MPI_File_create_errhandler(count_error, &handler);
    MPI_File_set_errhandler(file, handler);
    MPI_Errhandler_free(&handler);
    MPI_Barrier(MPI_COMM_WORLD);
    remove("doomed");
    MPI_File stale = file;
    handled = 0;
    CHECK_CLASS(MPI_File_close(&file), MPI_ERR_NO_SUCH_FILE);
    CHECK_EQ(handled, 1);
    CHECK(file == MPI_FILE_NULL);
    CHECK_CLASS(MPI_File_sync(stale), MPI_ERR_FILE);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    opening(rank_in(MPI_COMM_WORLD));
    accessing(rank_in(MPI_COMM_WORLD));
    filling_the_disk();
    closing();
    return MPI_Finalize();
}
