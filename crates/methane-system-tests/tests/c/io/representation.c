// A registered representation, which stores an int in one byte, scales the view and converts data.
//
// ranks: 2

#include "files.h"

static int narrow(void *user, MPI_Datatype type, int count, void *file, MPI_Offset position,
                  void *bias) {
    CHECK(type == MPI_INT);
    for (int i = 0; i < count; i++) {
        int stored = ((int *)user)[position + i] + *(int *)bias;
        if (stored > 127) {
            return MPI_ERR_OTHER;
        }
        ((char *)file)[i] = (char)stored;
    }
    return MPI_SUCCESS;
}

static int widen(void *user, MPI_Datatype type, int count, void *file, MPI_Offset position,
                 void *bias) {
    int size;
    CHECK_OK(MPI_Type_size(type, &size));
    CHECK_EQ(size, 2 * sizeof(int));
    for (int i = 0; i < count; i++) {
        ((int *)user)[position + i] = ((char *)file)[i] - *(int *)bias;
    }
    return MPI_SUCCESS;
}

// cppcheck-suppress constParameter ; MPI sets the signature
static int extent_of(MPI_Datatype type, MPI_Aint *extent, void *bias) {
    *extent = 1;
    return type == MPI_INT && bias != NULL ? MPI_SUCCESS : MPI_ERR_TYPE;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank = rank_in(MPI_COMM_WORLD), bias = 'a';
    CHECK_OK(MPI_Register_datarep("letters", widen, narrow, extent_of, &bias));
    CHECK_CLASS(MPI_Register_datarep("letters", widen, narrow, extent_of, NULL),
                MPI_ERR_DUP_DATAREP);
    CHECK_CLASS(MPI_Register_datarep("native", widen, narrow, extent_of, NULL),
                MPI_ERR_DUP_DATAREP);

    MPI_Datatype alternate, pair;
    MPI_Type_vector(3, 1, 2, MPI_INT, &alternate);
    MPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Type_commit(&alternate);
    MPI_Type_commit(&pair);
    MPI_File file = scratch_file();
    CHECK_OK(MPI_File_set_view(file, rank, MPI_INT, alternate, "letters", MPI_INFO_NULL));
    MPI_Aint extent;
    CHECK_OK(MPI_File_get_type_extent(file, alternate, &extent));
    CHECK_EQ(extent, 5);
    CHECK_CLASS(MPI_File_get_type_extent(file, MPI_DOUBLE, &extent), MPI_ERR_CONVERSION);

    int values[] = {rank, rank + 2, rank + 4}, large = 1000 * rank;
    MPI_Status status;
    CHECK_OK(MPI_File_write_all(file, values, 3, MPI_INT, &status));
    CHECK_EQ(ints_in(&status), 3);
    CHECK_CLASS(MPI_File_write_all(file, &large, 1, MPI_INT, &status), MPI_ERR_CONVERSION);

    int room[6] = {0}, expected[6] = {1, 2, 3, 4, 5, 0}, items;
    MPI_Request request;
    CHECK_OK(MPI_File_set_view(file, 1, MPI_INT, MPI_INT, "letters", MPI_INFO_NULL));
    CHECK_OK(MPI_File_iread_all(file, room, 3, pair, &request));
    MPI_Type_free(&pair);
    CHECK_OK(MPI_Wait(&request, &status));
    CHECK_OK(MPI_Get_elements(&status, MPI_INT, &items));
    CHECK_EQ(items, 5);
    CHECK(memcmp(room, expected, sizeof room) == 0);

    char text[8] = "";
    CHECK_OK(MPI_File_set_view(file, 0, MPI_CHAR, MPI_CHAR, "native", MPI_INFO_NULL));
    CHECK_OK(MPI_File_read(file, text, 7, MPI_CHAR, &status));
    CHECK_STR(text, "abcdef");
    MPI_Type_free(&alternate);
    CHECK_OK(MPI_File_close(&file));
    return MPI_Finalize();
}
