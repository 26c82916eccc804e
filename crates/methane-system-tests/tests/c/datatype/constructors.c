// Each constructor, in its int and large-count forms, selects the elements that the standard says.
//
// ranks: 1

#include "check.h"

enum { CELLS = 24, END = -1 };

// Checks the bounds of a type over an array of int, and which cells it packs. Frees the type.
static void selects(MPI_Datatype *type, int lower, int extent, const int *expected) {
    int cells[CELLS], packed[CELLS], position = 0, size;
    for (int i = 0; i < CELLS; i++) {
        cells[i] = i;
    }
    MPI_Type_commit(type);
    MPI_Pack(cells, 1, *type, packed, sizeof packed, &position, MPI_COMM_SELF);
    int count = 0;
    for (; expected[count] != END; count++) {
        CHECK_EQ(packed[count], expected[count]);
    }
    MPI_Type_size(*type, &size);
    CHECK_EQ(size, count * sizeof(int));
    CHECK_EQ(position, size);

    MPI_Aint bounds[2];
    MPI_Type_get_extent(*type, &bounds[0], &bounds[1]);
    CHECK_EQ(bounds[0], lower * sizeof(int));
    CHECK_EQ(bounds[1], extent * sizeof(int));
    MPI_Type_free(type);
    CHECK(*type == MPI_DATATYPE_NULL);
}

#define INTS(...) ((int[]){__VA_ARGS__})
#define AINTS(...) ((MPI_Aint[]){__VA_ARGS__})
#define COUNTS(...) ((MPI_Count[]){__VA_ARGS__})

// Checks both forms of a type, and frees them.
static void both_select(MPI_Datatype types[2], int lower, int extent, const int *expected) {
    selects(&types[0], lower, extent, expected);
    selects(&types[1], lower, extent, expected);
}

static void regular(void) {
    MPI_Datatype types[2];
    MPI_Type_contiguous(3, MPI_INT, &types[0]);
    MPI_Type_contiguous_c(3, MPI_INT, &types[1]);
    both_select(types, 0, 3, INTS(0, 1, 2, END));

    MPI_Type_vector(2, 2, 5, MPI_INT, &types[0]);
    MPI_Type_vector_c(2, 2, 5, MPI_INT, &types[1]);
    both_select(types, 0, 7, INTS(0, 1, 5, 6, END));

    MPI_Type_create_hvector(3, 1, 8, MPI_INT, &types[0]);
    MPI_Type_create_hvector_c(3, 1, 8, MPI_INT, &types[1]);
    both_select(types, 0, 5, INTS(0, 2, 4, END));

    MPI_Type_create_resized(MPI_INT, 4, 12, &types[0]);
    MPI_Type_create_resized_c(MPI_INT, 4, 12, &types[1]);
    both_select(types, 1, 3, INTS(0, END));
}

static void irregular(void) {
    MPI_Datatype types[2];
    MPI_Type_indexed(3, INTS(2, 0, 1), INTS(7, 20, 3), MPI_INT, &types[0]);
    MPI_Type_indexed_c(3, COUNTS(2, 0, 1), COUNTS(7, 20, 3), MPI_INT, &types[1]);
    both_select(types, 3, 6, INTS(7, 8, 3, END));

    MPI_Type_create_hindexed(2, INTS(1, 2), AINTS(4, 16), MPI_INT, &types[0]);
    MPI_Type_create_hindexed_c(2, COUNTS(1, 2), COUNTS(4, 16), MPI_INT, &types[1]);
    both_select(types, 1, 5, INTS(1, 4, 5, END));

    MPI_Type_create_indexed_block(2, 2, INTS(9, 2), MPI_INT, &types[0]);
    MPI_Type_create_indexed_block_c(2, 2, COUNTS(9, 2), MPI_INT, &types[1]);
    both_select(types, 2, 9, INTS(9, 10, 2, 3, END));

    MPI_Type_create_hindexed_block(2, 1, AINTS(8, 0), MPI_INT, &types[0]);
    MPI_Type_create_hindexed_block_c(2, 1, COUNTS(8, 0), MPI_INT, &types[1]);
    both_select(types, 0, 3, INTS(2, 0, END));

    const MPI_Datatype members[] = {MPI_2INT, MPI_UNSIGNED};
    MPI_Type_create_struct(2, INTS(1, 2), AINTS(0, 20), members, &types[0]);
    MPI_Type_create_struct_c(2, COUNTS(1, 2), COUNTS(0, 20), members, &types[1]);
    both_select(types, 0, 7, INTS(0, 1, 5, 6, END));
}

static void arrays(void) {
    MPI_Datatype types[2];
    MPI_Type_create_subarray(2, INTS(4, 6), INTS(2, 2), INTS(1, 3), MPI_ORDER_C, MPI_INT,
                             &types[0]);
    MPI_Type_create_subarray_c(2, COUNTS(6, 4), COUNTS(2, 2), COUNTS(3, 1), MPI_ORDER_FORTRAN,
                               MPI_INT, &types[1]);
    both_select(types, 0, CELLS, INTS(9, 10, 15, 16, END));

    const int distributions[] = {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};
    const int blocks[] = {MPI_DISTRIBUTE_DFLT_DARG, 2}, grid[] = {2, 2};
    MPI_Type_create_darray(4, 2, 2, INTS(4, 5), distributions, blocks, grid, MPI_ORDER_C, MPI_INT,
                           &types[0]);
    MPI_Type_create_darray_c(4, 2, 2, COUNTS(4, 5), distributions, blocks, grid, MPI_ORDER_C,
                             MPI_INT, &types[1]);
    both_select(types, 0, 20, INTS(10, 11, 14, 15, 16, 19, END));
}

static void beyond_int(void) {
    const MPI_Count blocks = (MPI_Count)1 << 32;
    MPI_Datatype huge;
    MPI_Type_vector_c(blocks, 1, 2, MPI_SHORT, &huge);
    int size;
    MPI_Count large_size, lower, extent;
    MPI_Type_size(huge, &size);
    CHECK_EQ(size, MPI_UNDEFINED);
    MPI_Type_size_c(huge, &large_size);
    CHECK_EQ(large_size, 2 * blocks);
    MPI_Type_get_true_extent_c(huge, &lower, &extent);
    CHECK_EQ(lower, 0);
    CHECK_EQ(extent, 4 * blocks - 2);
    MPI_Type_free(&huge);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    regular();
    irregular();
    arrays();
    beyond_int();
    return MPI_Finalize();
}
