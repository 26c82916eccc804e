// A refused call takes no place in the order of collectives, and a failed one strands nobody.
// ranks: 3

#include "check.h"

static void bad_arguments(MPI_Comm world) {
    int in[3] = {0}, out[3] = {0};
    const int negative[] = {1, -1, 1}, places[] = {0, 1, 2};
    CHECK_CLASS(MPI_Bcast(in, 1, MPI_INT, 3, world), MPI_ERR_ROOT);
    CHECK_CLASS(MPI_Bcast(in, 1, MPI_INT, MPI_ROOT, world), MPI_ERR_ROOT);
    CHECK_CLASS(MPI_Bcast(NULL, 1, MPI_INT, 0, world), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Allreduce(in, in, 1, MPI_INT, MPI_SUM, world), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Allreduce(in, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, world), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Allreduce(in, out, 1, MPI_INT, MPI_REPLACE, world), MPI_ERR_OP);
    CHECK_CLASS(MPI_Allreduce(in, out, 1, MPI_FLOAT, MPI_BXOR, world), MPI_ERR_OP);
    CHECK_CLASS(MPI_Allgatherv(in, 1, MPI_INT, out, negative, places, MPI_INT, world),
                MPI_ERR_COUNT);
    const int ones[] = {1, 1, 1}, bytes[] = {8, 4, 12};
    const MPI_Datatype types[] = {MPI_INT, MPI_INT, MPI_INT};
    CHECK_CLASS(MPI_Alltoallw(in, ones, places, types, MPI_IN_PLACE, ones, bytes, types, world),
                MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Neighbor_allgather(in, 1, MPI_INT, out, 1, MPI_INT, world), MPI_ERR_TOPOLOGY);
}

static void a_truncated_operand_spoils_every_result(MPI_Comm world, int rank) {
    int in[2] = {0}, out[2];
    CHECK(MPI_Allreduce(in, out, rank == 0 ? 2 : 1, MPI_INT, MPI_SUM, world) != MPI_SUCCESS);
}

static void a_short_block_is_an_error(MPI_Comm world, int rank) {
    int in[2] = {0}, out[6];
    const int code = MPI_Allgather(in, rank == 0 ? 1 : 2, MPI_INT, out, 2, MPI_INT, world);
    CHECK(rank == 0 || code != MPI_SUCCESS);
}

static void a_request_reports_its_failure(MPI_Comm world, int rank) {
    int data[2] = {0};
    MPI_Request request;
    CHECK_OK(MPI_Ibcast(data, rank == 1 ? 1 : 2, MPI_INT, 0, world, &request));
    CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), rank == 1 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
}

static void one_rank_is_held_to_the_same_rules(void) {
    int in[2] = {7, 8}, out[2] = {0};
    MPI_Request request;
    CHECK_CLASS(MPI_Bcast(in, 1, MPI_INT, 1, MPI_COMM_SELF), MPI_ERR_ROOT);
    CHECK_CLASS(MPI_Gather(in, 2, MPI_INT, out, 1, MPI_INT, 0, MPI_COMM_SELF), MPI_ERR_TRUNCATE);
    CHECK_OK(MPI_Ialltoall(in, 2, MPI_INT, out, 1, MPI_INT, MPI_COMM_SELF, &request));
    CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
    CHECK_EQ(out[1], 0);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    return_errors();
    const int rank = rank_in(MPI_COMM_WORLD);
    if (rank == 1) {
        bad_arguments(MPI_COMM_WORLD);
    }
    a_truncated_operand_spoils_every_result(MPI_COMM_WORLD, rank);
    a_short_block_is_an_error(MPI_COMM_WORLD, rank);
    a_request_reports_its_failure(MPI_COMM_WORLD, rank);
    one_rank_is_held_to_the_same_rules();
    CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
    return MPI_Finalize();
}
