// A user's operation is given a live handle, even if the datatype was freed after the reduction
// was started or prepared.
//
// ranks: 2

#include "check.h"

static MPI_Datatype original;

static void add_pairs(void *in, void *inout, int *count, MPI_Datatype *type) {
    CHECK(*type == original);
    int size;
    CHECK_OK(MPI_Type_size(*type, &size));
    CHECK_EQ(size, 2 * sizeof(int));
    for (int i = 0; i < 2 * *count; i++) {
        ((int *)inout)[i] += ((int *)in)[i];
    }
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    return_errors();
    MPI_Datatype pair;
    MPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Type_commit(&pair);
    original = pair;
    MPI_Op op;
    MPI_Op_create(add_pairs, 1, &op);

    int data[] = {1, 10}, sums[2][2], size;
    MPI_Request once, again;
    CHECK_OK(MPI_Iallreduce(data, sums[0], 1, pair, op, MPI_COMM_WORLD, &once));
    CHECK_OK(MPI_Allreduce_init(data, sums[1], 1, pair, op, MPI_COMM_WORLD, MPI_INFO_NULL, &again));
    CHECK_OK(MPI_Type_free(&pair));
    CHECK_OK(MPI_Op_free(&op));
    pair = original;
    CHECK_CLASS(MPI_Type_free(&pair), MPI_ERR_TYPE);

    CHECK_OK(MPI_Wait(&once, MPI_STATUS_IGNORE));
    CHECK_OK(MPI_Start(&again));
    CHECK_OK(MPI_Wait(&again, MPI_STATUS_IGNORE));
    CHECK(sums[0][1] == 20 && sums[1][1] == 20);
    CHECK_OK(MPI_Request_free(&again));
    CHECK_CLASS(MPI_Type_size(original, &size), MPI_ERR_TYPE);
    return MPI_Finalize();
}
