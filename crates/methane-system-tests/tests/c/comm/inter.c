// Intercommunicators: making, merging and dividing them.
//
// ranks: 5

#include "members.h"

static const int sides[2][3] = {{0, 2, 4}, {1, 3}}, sizes[2] = {3, 2};
static int side;

static void check_and_free(MPI_Comm inter) {
    check_members(group_of(inter), sizes[side], sides[side]);
    check_comm(inter, sizes[!side], sides[!side]);
    MPI_Comm_free(&inter);
}

static void the_same_two_groups(MPI_Comm inter) {
    MPI_Comm made;
    CHECK_OK(MPI_Comm_dup(inter, &made));
    check_and_free(made);
    CHECK_OK(MPI_Comm_split_type(inter, OMPI_COMM_TYPE_CLUSTER, 0, MPI_INFO_NULL, &made));
    check_and_free(made);

    MPI_Group local = group_of(inter), remote;
    MPI_Comm_remote_group(inter, &remote);
    CHECK_OK(MPI_Intercomm_create_from_groups(local, 1, remote, 1, "pair", MPI_INFO_NULL,
                                              MPI_ERRORS_RETURN, &made));
    check_and_free(made);
    CHECK_CLASS(MPI_Intercomm_create_from_groups(local, 0, local, 1, "same", MPI_INFO_NULL,
                                                 MPI_ERRORS_RETURN, &made),
                MPI_ERR_GROUP);
    MPI_Group_free(&local);
    MPI_Group_free(&remote);
}

static void merging(MPI_Comm inter) {
    MPI_Comm merged;
    CHECK_OK(MPI_Intercomm_merge(inter, !side, &merged));
    CHECK_COMM(merged, 1, 3, 0, 2, 4);
    MPI_Comm_free(&merged);
    CHECK_OK(MPI_Intercomm_merge(inter, 1, &merged));
    CHECK_COMM(merged, 0, 2, 4, 1, 3);
    MPI_Comm_free(&merged);
    CHECK_CLASS(MPI_Intercomm_merge(MPI_COMM_WORLD, 0, &merged), MPI_ERR_COMM);
}

static void an_empty_side_gives_nothing(MPI_Comm inter) {
    MPI_Comm made;
    MPI_Group local = group_of(inter);
    CHECK_OK(MPI_Comm_create(inter, side ? MPI_GROUP_EMPTY : local, &made));
    CHECK(made == MPI_COMM_NULL);
    CHECK_OK(MPI_Comm_split(inter, side ? MPI_UNDEFINED : 0, 0, &made));
    CHECK(made == MPI_COMM_NULL);
    CHECK_OK(MPI_Comm_split(inter, side, 0, &made));
    CHECK(made == MPI_COMM_NULL);
    MPI_Group_free(&local);
}

static void a_leaders_mistake_reaches_its_group(void) {
    MPI_Comm made, world = MPI_COMM_WORLD;
    CHECK_CLASS(MPI_Intercomm_create(world, 0, world, 1, 0, &made), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Intercomm_create(world, 2, world, 9, 0, &made), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Intercomm_create(world, 0, MPI_COMM_NULL, 0, 0, &made), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Intercomm_create(world, -1, world, 0, 0, &made), MPI_ERR_RANK);
}

int main(void) {
    MPI_Init(NULL, NULL);
    return_errors();
    side = rank_in(MPI_COMM_WORLD) % 2;
    a_leaders_mistake_reaches_its_group();
    MPI_Comm inter = evens_with_odds();
    the_same_two_groups(inter);
    merging(inter);
    an_empty_side_gives_nothing(inter);
    check_and_free(inter);
    return MPI_Finalize();
}
