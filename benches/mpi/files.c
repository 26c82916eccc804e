// Writes and reads of a file in the working directory, in which the ranks' blocks alternate. Each
// rank moves about a mebibyte, and the number in a case's name is a block's bytes. They are
// collective, except in the suite `alone`.

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "job.h"

enum { SHARE = 1 << 20 };

static const char PATH[] = "blocks.data";
static MPI_File file;
static int block, bytes;
static unsigned char *data;

static void write_all(long iterations) {
    for (long i = 0; i < iterations; i++) {
        MPI_File_write_at_all(file, 0, data, bytes, MPI_BYTE, MPI_STATUS_IGNORE);
    }
}

static void read_all(long iterations) {
    for (long i = 0; i < iterations; i++) {
        MPI_File_read_at_all(file, 0, data, bytes, MPI_BYTE, MPI_STATUS_IGNORE);
    }
}

static void write_alone(long iterations) {
    for (long i = 0; i < iterations; i++) {
        MPI_File_write_at(file, 0, data, bytes, MPI_BYTE, MPI_STATUS_IGNORE);
    }
}

static void write_anew(long iterations) {
    for (long i = 0; i < iterations; i++) {
        MPI_File_set_size(file, 0);
        MPI_Barrier(MPI_COMM_WORLD);
        write_alone(1);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

static void read_alone(long iterations) {
    for (long i = 0; i < iterations; i++) {
        MPI_File_read_at(file, 0, data, bytes, MPI_BYTE, MPI_STATUS_IGNORE);
    }
}

static void prepare_write(void) {
    MPI_File_set_size(file, 0);
    fill(data, bytes, rank);
}

static void prepare_read(void) {
    prepare_write();
    write_all(1);
    memset(data, 0, bytes);
}

static void verify_read(void) {
    expect(data, bytes, rank);
}

// Reads the file without MPI.
static void verify_write(void) {
    MPI_File_sync(file);
    MPI_Barrier(MPI_COMM_WORLD);
    size_t length = (size_t)bytes * ranks;
    unsigned char *whole = allocate(length);
    int descriptor = open(PATH, O_RDONLY);
    require(descriptor >= 0 && read(descriptor, whole, length) == (ssize_t)length, "short file");
    close(descriptor);
    for (int at = 0; at < bytes; at += block) {
        memcpy(data + at, whole + (size_t)at * ranks + (size_t)rank * block, block);
    }
    free(whole);
    verify_read();
}

static void view_own_blocks(void) {
    MPI_Datatype own, spaced;
    MPI_Type_contiguous(block, MPI_BYTE, &own);
    MPI_Type_create_resized(own, 0, (MPI_Aint)block * ranks, &spaced);
    MPI_Type_commit(&spaced);
    MPI_File_set_view(file, (MPI_Offset)rank * block, MPI_BYTE, spaced, "native", MPI_INFO_NULL);
    MPI_Type_free(&own);
    MPI_Type_free(&spaced);
}

int main(int argc, char **argv) {
    static const int blocks[] = {64, 1000, 65536, SHARE};
    start_job(argc, argv);
    data = allocate(SHARE);
    int mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    int opened = MPI_File_open(MPI_COMM_WORLD, PATH, mode, MPI_INFO_NULL, &file);
    require(opened == MPI_SUCCESS, "cannot open the file");
    for (int i = 0; i < LENGTH(blocks); i++) {
        block = blocks[i];
        bytes = SHARE - SHARE % block;
        view_own_blocks();
        if (suite_is("alone")) {
            measure((Case){prepare_write, write_alone, verify_write, 1}, "write %d", block);
            measure((Case){prepare_write, write_anew, verify_write, 1}, "write anew %d", block);
            measure((Case){prepare_read, read_alone, verify_read, 1}, "read %d", block);
        } else {
            measure((Case){prepare_write, write_all, verify_write, 1}, "write_all %d", block);
            measure((Case){prepare_read, read_all, verify_read, 1}, "read_all %d", block);
        }
    }
    MPI_File_close(&file);
    free(data);
    return end_job();
}
