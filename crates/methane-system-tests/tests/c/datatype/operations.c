// Local reductions agree with the C compiler's arithmetic, and a user's function sees its handle.
//
// ranks: 1

#include "check.h"

#include <complex.h>
#include <limits.h>

enum { COUNT = 67 };

// Reduces arrays of `ctype`, and compares each element with `result`, an expression in a and b.
#define CHECK_OP(ctype, datatype, op, scale, result)                                               \
    do {                                                                                           \
        ctype in[COUNT], inout[COUNT];                                                             \
        for (int i = 0; i < COUNT; i++) {                                                          \
            in[i] = (ctype)(i - 20) * (scale);                                                     \
            inout[i] = (ctype)(i % 7);                                                             \
        }                                                                                          \
        CHECK_OK(MPI_Reduce_local(in, inout, COUNT, datatype, op));                                \
        for (int i = 0; i < COUNT; i++) {                                                          \
            const ctype a = in[i], b = (ctype)(i % 7);                                             \
            CHECK(inout[i] == (ctype)(result));                                                    \
        }                                                                                          \
    } while (0)

static void predefined(void) {
    CHECK_OP(unsigned, MPI_UNSIGNED, MPI_MIN, 1U, a < b ? a : b);
    CHECK_OP(signed char, MPI_SIGNED_CHAR, MPI_MAX, 1, a > b ? a : b);
    CHECK_OP(long, MPI_LONG, MPI_BXOR, INT_MAX, a ^ b);
    CHECK_OP(short, MPI_SHORT, MPI_LXOR, 1, !a != !b);
    CHECK_OP(float, MPI_FLOAT, MPI_SUM, 0.1F, a + b);
    CHECK_OP(long double, MPI_LONG_DOUBLE, MPI_SUM, 0.1L, a + b);
    CHECK_OP(long double, MPI_LONG_DOUBLE, MPI_PROD, 0.1L, (a * b));
    CHECK_OP(long double, MPI_LONG_DOUBLE, MPI_MIN, 0.1L, a < b ? a : b);
    CHECK_OP(double complex, MPI_C_DOUBLE_COMPLEX, MPI_PROD, 2 + I, (a * b));

    struct {
        long double value;
        int index;
    } in[] = {{1, 5}, {2, 1}}, inout[] = {{1, 7}, {3, 9}};
    CHECK_OK(MPI_Reduce_local(in, inout, 2, MPI_LONG_DOUBLE_INT, MPI_MAXLOC));
    CHECK(inout[0].index == 5 && inout[1].value == 3 && inout[1].index == 9);
    CHECK_CLASS(MPI_Reduce_local(in, inout, 1, MPI_FLOAT, MPI_BAND), MPI_ERR_OP);
}

static MPI_Datatype expected_type;

static void subtract_large(void *in, void *inout, MPI_Count *count, MPI_Datatype *type) {
    CHECK(*type == expected_type);
    for (MPI_Count i = 0; i < 2 * *count; i++) {
        ((int *)inout)[i] = ((int *)in)[i] - ((int *)inout)[i];
    }
}

static void subtract(void *in, void *inout, int *count, MPI_Datatype *type) {
    subtract_large(in, inout, &(MPI_Count){*count}, type);
}

static void user(MPI_Op *op, MPI_Datatype type) {
    int in[] = {10, 20, 30, 40}, inout[] = {1, 2, 3, 4}, commutative;
    expected_type = type;
    CHECK_OK(MPI_Reduce_local(in, inout, 2, type, *op));
    CHECK(inout[0] == 9 && inout[3] == 36);
    MPI_Op_commutative(*op, &commutative);
    CHECK(!commutative);
    CHECK_OK(MPI_Op_free(op));
    CHECK(*op == MPI_OP_NULL);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    return_errors();
    predefined();

    MPI_Datatype couple;
    MPI_Type_contiguous(2, MPI_INT, &couple);
    MPI_Type_commit(&couple);
    MPI_Op op;
    MPI_Op_create(subtract, 0, &op);
    user(&op, couple);
    MPI_Op_create_c(subtract_large, 0, &op);
    user(&op, MPI_2INT);
    MPI_Type_free(&couple);
    return MPI_Finalize();
}
