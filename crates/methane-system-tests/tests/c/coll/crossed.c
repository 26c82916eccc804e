// Ranks may disagree on the order of a blocking and a nonblocking collective, as in other libraries.
//
// ranks: 2 3

#include "check.h"

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int one = 1, ten = 10, size = size_of(MPI_COMM_WORLD);
    for (int early = 0; early < size; early++) {
        int ones, tens, is_early = rank_in(MPI_COMM_WORLD) == early;
        MPI_Request request;
        if (is_early) {
            MPI_Iallreduce(&one, &ones, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
        }
        MPI_Allreduce(&ten, &tens, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        if (!is_early) {
            MPI_Iallreduce(&one, &ones, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK_EQ(ones, size);
        CHECK_EQ(tens, 10 * size);
    }
    return MPI_Finalize();
}
