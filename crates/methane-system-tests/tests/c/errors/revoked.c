// Calls that need no message fail on a communicator that is known to be revoked.
//
// ranks: 1 2 3

#include "check.h"

static MPI_Comm duplicate_world(void) {
    MPI_Comm comm;
    CHECK_OK(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
    return comm;
}

static void empty_collectives(MPI_Comm comm) {
    int data = 0, room = 0, nothing[] = {0, 0, 0};
    CHECK_CLASS(MPI_Bcast(&data, 0, MPI_INT, 0, comm), MPIX_ERR_REVOKED);
    CHECK_CLASS(MPI_Allreduce(&data, &room, 0, MPI_INT, MPI_SUM, comm), MPIX_ERR_REVOKED);
    CHECK_CLASS(
        MPI_Alltoallv(&data, nothing, nothing, MPI_INT, &room, nothing, nothing, MPI_INT, comm),
        MPIX_ERR_REVOKED);
}

// Only the call that completes a request reports the error.
static void requests(MPI_Comm comm) {
    int data = 0, room = 0;
    MPI_Request request;
    MPI_Comm made;
    CHECK_OK(MPI_Ibarrier(comm, &request));
    CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
    CHECK_OK(MPI_Iallreduce(&data, &room, 0, MPI_INT, MPI_SUM, comm, &request));
    CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
    CHECK_OK(MPI_Comm_idup(comm, &made, &request));
    CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
    CHECK(made == MPI_COMM_NULL);
    CHECK_OK(MPI_Allreduce_init(&data, &room, 0, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL, &request));
    CHECK_OK(MPI_Start(&request));
    CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
    CHECK_OK(MPI_Request_free(&request));
}

// Some of them would give only rank 0 a communicator.
static void constructors(MPI_Comm comm) {
    int zero[] = {0}, one[] = {1};
    MPI_Comm made;
    MPI_Group group;
    MPI_Win window;
    MPI_File file;
    MPI_Comm_group(comm, &group);
    CHECK_CLASS(MPI_Comm_dup(comm, &made), MPIX_ERR_REVOKED);
    CHECK(made == MPI_COMM_NULL);
    CHECK_CLASS(MPI_Comm_create(comm, group, &made), MPIX_ERR_REVOKED);
    CHECK_CLASS(MPI_Comm_create(comm, MPI_GROUP_EMPTY, &made), MPIX_ERR_REVOKED);
    CHECK_CLASS(MPI_Comm_create_group(comm, group, 0, &made), MPIX_ERR_REVOKED);
    CHECK_CLASS(MPI_Comm_split(comm, 0, 0, &made), MPIX_ERR_REVOKED);
    CHECK_CLASS(MPI_Comm_split(comm, MPI_UNDEFINED, 0, &made), MPIX_ERR_REVOKED);
    CHECK_CLASS(MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &made),
                MPIX_ERR_REVOKED);
    CHECK_CLASS(MPI_Cart_create(comm, 1, one, zero, 0, &made), MPIX_ERR_REVOKED);
    CHECK_CLASS(MPI_Graph_create(comm, 1, one, zero, 0, &made), MPIX_ERR_REVOKED);
    CHECK_CLASS(
        MPI_Dist_graph_create_adjacent(comm, 0, zero, one, 0, zero, one, MPI_INFO_NULL, 0, &made),
        MPIX_ERR_REVOKED);
    CHECK_CLASS(MPI_Comm_spawn("/no/such/program", MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, comm, &made,
                               MPI_ERRCODES_IGNORE),
                MPIX_ERR_REVOKED);
    CHECK_CLASS(MPI_Comm_connect("no port", MPI_INFO_NULL, 0, comm, &made), MPIX_ERR_REVOKED);
    CHECK_CLASS(MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &window), MPIX_ERR_REVOKED);
    CHECK_CLASS(
        MPI_File_open(comm, "file", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file),
        MPIX_ERR_REVOKED);
    MPI_Group_free(&group);
}

static void recovery(MPI_Comm comm) {
    int flag = 1;
    MPI_Comm made;
    CHECK_OK(MPIX_Comm_agree(comm, &flag));
    CHECK_OK(MPIX_Comm_shrink(comm, &made));
    CHECK_OK(MPI_Barrier(made));
    MPI_Comm_free(&made);
}

static void a_grid_without_neighbours(void) {
    int one[] = {1}, zero[] = {0}, room[2];
    MPI_Comm grid, made;
    CHECK_OK(MPI_Cart_create(MPI_COMM_SELF, 1, one, zero, 0, &grid));
    CHECK_OK(MPIX_Comm_revoke(grid));
    CHECK_CLASS(MPI_Cart_sub(grid, one, &made), MPIX_ERR_REVOKED);
    CHECK_CLASS(MPI_Neighbor_allgather(one, 1, MPI_INT, room, 1, MPI_INT, grid), MPIX_ERR_REVOKED);
    MPI_Comm_free(&grid);
}

// The other ranks have their duplicates before rank 0 revokes the parent.
static void nobody_waits_on_what_only_some_have_made(int rank) {
    MPI_Comm parent = duplicate_world(), child;
    if (rank != 0) {
        CHECK_OK(MPI_Comm_dup(parent, &child));
    }
    CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
    if (rank == 0) {
        CHECK_OK(MPIX_Comm_revoke(parent));
        CHECK_CLASS(MPI_Comm_dup(parent, &child), MPIX_ERR_REVOKED);
    } else {
        CHECK_CLASS(MPI_Barrier(child), MPIX_ERR_REVOKED);
        MPI_Comm_free(&child);
    }
    MPI_Comm_free(&parent);
}

static void one_of_two_lone_leaders_is_revoked(int rank) {
    MPI_Comm own, inter;
    CHECK_OK(MPI_Comm_dup(MPI_COMM_SELF, &own));
    if (rank == 0) {
        CHECK_OK(MPIX_Comm_revoke(own));
        CHECK_CLASS(MPI_Intercomm_create(own, 0, MPI_COMM_WORLD, 1, 0, &inter), MPIX_ERR_REVOKED);
    } else {
        CHECK_OK(MPI_Intercomm_create(own, 0, MPI_COMM_WORLD, 0, 0, &inter));
        CHECK_CLASS(MPI_Barrier(inter), MPIX_ERR_REVOKED);
        MPI_Comm_free(&inter);
    }
    MPI_Comm_free(&own);
}

// Finalizing still cancels a send that nobody receives.
static void a_lone_world_is_revoked(void) {
    MPI_Request request;
    CHECK_OK(MPI_Issend(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &request));
    CHECK_OK(MPI_Request_free(&request));
    CHECK_OK(MPIX_Comm_revoke(MPI_COMM_WORLD));
}

int main(void) {
    MPI_Init(NULL, NULL);
    return_errors();
    MPI_Comm comm = duplicate_world();
    CHECK_OK(MPIX_Comm_revoke(comm));
    empty_collectives(comm);
    requests(comm);
    constructors(comm);
    recovery(comm);
    MPI_Comm_free(&comm);
    a_grid_without_neighbours();
    nobody_waits_on_what_only_some_have_made(rank_in(MPI_COMM_WORLD));
    if (size_of(MPI_COMM_WORLD) == 1) {
        a_lone_world_is_revoked();
    } else if (size_of(MPI_COMM_WORLD) == 2) {
        one_of_two_lone_leaders_is_revoked(rank_in(MPI_COMM_WORLD));
    }
    CHECK_OK(MPI_Finalize());
}
