// What the tests of files share.

#ifndef FILES_H
#define FILES_H

#include "check.h"

// A new file on all ranks, which is deleted when it is closed.
static inline MPI_File scratch_file(void) {
    MPI_File file;
    int mode = MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    CHECK_OK(MPI_File_open(MPI_COMM_WORLD, "scratch", mode, MPI_INFO_NULL, &file));
    return file;
}

static inline void view_ints(MPI_File file) {
    CHECK_OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
}

// Gives the ranks blocks of ints in turn.
static inline void view_blocks(MPI_File file, int block) {
    MPI_Aint bytes = block * (MPI_Aint)sizeof(int);
    MPI_Datatype own, spaced;
    MPI_Type_contiguous(block, MPI_INT, &own);
    MPI_Type_create_resized(own, 0, bytes * size_of(MPI_COMM_WORLD), &spaced);
    MPI_Type_commit(&spaced);
    MPI_Offset start = bytes * rank_in(MPI_COMM_WORLD);
    CHECK_OK(MPI_File_set_view(file, start, MPI_INT, spaced, "native", MPI_INFO_NULL));
    MPI_Type_free(&own);
    MPI_Type_free(&spaced);
}

static inline int ints_in(const MPI_Status *status) {
    int count;
    CHECK_OK(MPI_Get_count(status, MPI_INT, &count));
    return count;
}

#endif
