// Bad arguments to datatype calls are errors of the right class, and change nothing.
//
// ranks: 1

#include "check.h"

#include <stdint.h>

static void constructors(void) {
    MPI_Datatype type = MPI_DATATYPE_NULL;
    const int sizes[] = {4}, starts[] = {1};
    CHECK_CLASS(MPI_Type_contiguous(-1, MPI_INT, &type), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Type_contiguous(1, MPI_DATATYPE_NULL, &type), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Type_contiguous(1, MPI_INT, NULL), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Type_contiguous_c(INT64_MAX / 2, MPI_INT, &type), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Type_vector(1, -1, 1, MPI_INT, &type), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Type_indexed(1, sizes, NULL, MPI_INT, &type), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Type_create_subarray(1, sizes, sizes, starts, MPI_ORDER_C, MPI_INT, &type),
                MPI_ERR_ARG);
    CHECK_CLASS(MPI_Type_create_subarray(1, sizes, starts, starts, -7, MPI_INT, &type),
                MPI_ERR_ARG);
    CHECK_CLASS(MPI_Type_create_f90_real(MPI_UNDEFINED, MPI_UNDEFINED, &type), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Type_match_size(MPI_TYPECLASS_REAL, 3, &type), MPI_ERR_ARG);
    CHECK(type == MPI_DATATYPE_NULL);
}

static void lifetimes(void) {
    MPI_Datatype type = MPI_INT, child;
    CHECK_CLASS(MPI_Type_free(&type), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Type_get_contents(type, 0, 0, 0, NULL, NULL, NULL), MPI_ERR_TYPE);
    MPI_Type_create_f90_integer(4, &type);
    CHECK_CLASS(MPI_Type_free(&type), MPI_ERR_TYPE);

    MPI_Type_contiguous(2, MPI_INT, &type);
    CHECK_CLASS(MPI_Type_get_contents(type, 0, 0, 1, NULL, NULL, &child), MPI_ERR_ARG);
    int in[2] = {0}, inout[2] = {0}, size;
    CHECK_CLASS(MPI_Reduce_local(in, inout, 1, type, MPI_SUM), MPI_ERR_TYPE);
    const MPI_Datatype freed = type;
    MPI_Type_free(&type);
    CHECK_CLASS(MPI_Type_size(freed, &size), MPI_ERR_TYPE);

    MPI_Op op = MPI_SUM;
    CHECK_CLASS(MPI_Op_free(&op), MPI_ERR_OP);
    CHECK_CLASS(MPI_Reduce_local(in, in, 1, MPI_INT, op), MPI_ERR_BUFFER);
}

static void packing(void) {
    int values[2] = {0}, packed[2], position = 1;
    CHECK_CLASS(MPI_Pack(values, 2, MPI_INT, packed, sizeof packed, &position, MPI_COMM_WORLD),
                MPI_ERR_TRUNCATE);
    CHECK_CLASS(MPI_Unpack(packed, sizeof packed, &position, values, 2, MPI_INT, MPI_COMM_WORLD),
                MPI_ERR_TRUNCATE);
    CHECK_CLASS(MPI_Pack(values, 1, MPI_INT, NULL, 8, &position, MPI_COMM_WORLD), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Pack(values, 1, MPI_INT, packed, 8, &position, MPI_COMM_NULL), MPI_ERR_COMM);
    CHECK_EQ(position, 1);
    MPI_Aint size;
    CHECK_CLASS(MPI_Pack_external_size("native", 1, MPI_INT, &size), MPI_ERR_UNSUPPORTED_DATAREP);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    return_errors();
    constructors();
    lifetimes();
    packing();
    return MPI_Finalize();
}
