// A short message may end between the elements of a datatype with holes, but not inside one.
//
// ranks: 1 2

#include "check.h"

// Passes some bytes round the ring, into every other one of 1,000 integers.
static int pass(int bytes, MPI_Datatype alternate) {
    static int sent[1000], received[2000];
    int rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    return MPI_Sendrecv(sent, bytes, MPI_PACKED, (rank + 1) % size, 0, received, 1, alternate,
                        (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    return_errors();
    MPI_Datatype alternate;
    MPI_Type_vector(1000, 1, 2, MPI_INT, &alternate);
    MPI_Type_commit(&alternate);
    CHECK_CLASS(pass(3, alternate), MPI_ERR_TYPE);
    CHECK_CLASS(pass(3999, alternate), MPI_ERR_TYPE);
    CHECK_OK(pass(0, alternate));
    CHECK_OK(pass(3996, alternate));
    MPI_Type_free(&alternate);
    return MPI_Finalize();
}
