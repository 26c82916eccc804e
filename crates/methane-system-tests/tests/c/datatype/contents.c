// Envelope and contents give back a constructor's arguments, in the form that they were passed in.
//
// ranks: 1

#include "check.h"

enum { ROOM = 16 };

struct contents {
    int combiner;
    MPI_Count integer_count, address_count, large_count, type_count;
    int integers[ROOM];
    MPI_Aint addresses[ROOM];
    MPI_Count large[ROOM];
    MPI_Datatype types[ROOM];
};

static struct contents decode(MPI_Datatype type) {
    struct contents c = {0};
    CHECK_OK(MPI_Type_get_envelope_c(type, &c.integer_count, &c.address_count, &c.large_count,
                                     &c.type_count, &c.combiner));
    if (c.combiner != MPI_COMBINER_NAMED) {
        CHECK_OK(MPI_Type_get_contents_c(type, c.integer_count, c.address_count, c.large_count,
                                         c.type_count, c.integers, c.addresses, c.large, c.types));
    }
    return c;
}

static void children_outlive_their_handles(void) {
    MPI_Datatype inner, outer;
    MPI_Type_vector_c(3, 1, -2, MPI_DOUBLE, &inner);
    MPI_Type_create_struct(2, (int[]){0, 4}, (MPI_Aint[]){8, 64}, (MPI_Datatype[]){MPI_INT, inner},
                           &outer);
    MPI_Type_free(&inner);

    struct contents parent = decode(outer);
    CHECK_EQ(parent.combiner, MPI_COMBINER_STRUCT);
    CHECK(parent.integer_count == 3 && parent.address_count == 2 && parent.large_count == 0);
    CHECK(memcmp(parent.integers, (int[]){2, 0, 4}, 3 * sizeof(int)) == 0);
    CHECK(parent.addresses[0] == 8 && parent.addresses[1] == 64);
    CHECK(parent.types[0] == MPI_INT);
    CHECK_EQ(decode(parent.types[0]).combiner, MPI_COMBINER_NAMED);
    MPI_Type_free(&outer);

    struct contents child = decode(parent.types[1]);
    CHECK_EQ(child.combiner, MPI_COMBINER_VECTOR);
    CHECK(child.integer_count == 0 && child.large_count == 3 && child.types[0] == MPI_DOUBLE);
    CHECK(child.large[0] == 3 && child.large[1] == 1 && child.large[2] == -2);
    int counts[3], combiner;
    CHECK(MPI_Type_get_envelope(parent.types[1], &counts[0], &counts[1], &counts[2], &combiner) !=
          MPI_SUCCESS);
    MPI_Type_free(&parent.types[1]);
}

static void constants_come_back(void) {
    const int expected[] = {2, 1, 1, MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_DFLT_DARG, 2,
                            MPI_ORDER_FORTRAN};
    MPI_Datatype type;
    MPI_Type_create_darray_c(2, 1, 1, (MPI_Count[]){9}, &expected[3], &expected[4], &expected[5],
                             MPI_ORDER_FORTRAN, MPI_INT, &type);
    struct contents darray = decode(type);
    CHECK_EQ(darray.combiner, MPI_COMBINER_DARRAY);
    CHECK_EQ(darray.integer_count, LENGTH(expected));
    CHECK(memcmp(darray.integers, expected, sizeof expected) == 0);
    CHECK(darray.large_count == 1 && darray.large[0] == 9);
    MPI_Type_free(&type);
}

static void fortran_kinds(void) {
    MPI_Datatype type, again;
    MPI_Type_create_f90_real(10, MPI_UNDEFINED, &type);
    MPI_Type_create_f90_real(10, MPI_UNDEFINED, &again);
    CHECK(type == again);
    struct contents real = decode(type);
    CHECK_EQ(real.combiner, MPI_COMBINER_F90_REAL);
    CHECK(real.integers[0] == 10 && real.integers[1] == MPI_UNDEFINED && real.type_count == 0);
    double sum = 1, term = 2;
    CHECK_OK(MPI_Reduce_local(&term, &sum, 1, type, MPI_SUM));
    CHECK(sum == 3);

    MPI_Type_match_size(MPI_TYPECLASS_INTEGER, 8, &type);
    CHECK(type == MPI_INTEGER8);
    MPI_Type_get_value_index(MPI_DOUBLE, MPI_INT, &type);
    CHECK(type == MPI_DOUBLE_INT);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    return_errors();
    children_outlive_their_handles();
    constants_come_back();
    fortran_kinds();
    return MPI_Finalize();
}
