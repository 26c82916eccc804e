// Checks of who is in a group or a communicator, by their ranks in the world.

#ifndef MEMBERS_H
#define MEMBERS_H

#include "check.h"

#define CHECK_GROUP(group, ...) \
    check_members(group, LENGTH(((int[]){__VA_ARGS__})), (int[]){__VA_ARGS__})
#define CHECK_COMM(comm, ...) check_comm(comm, LENGTH(((int[]){__VA_ARGS__})), (int[]){__VA_ARGS__})

static inline MPI_Group group_of(MPI_Comm comm) {
    MPI_Group group;
    CHECK_OK(MPI_Comm_group(comm, &group));
    return group;
}

static inline MPI_Group world_ranks(int count, const int *ranks) {
    MPI_Group world = group_of(MPI_COMM_WORLD), part;
    CHECK_OK(MPI_Group_incl(world, count, ranks, &part));
    MPI_Group_free(&world);
    return part;
}

// Frees the group.
static inline void check_members(MPI_Group group, int count, const int *expected) {
    MPI_Group world = group_of(MPI_COMM_WORLD);
    int size;
    MPI_Group_size(group, &size);
    CHECK_EQ(size, count);
    for (int rank = 0; rank < count; rank++) {
        int in_world;
        MPI_Group_translate_ranks(group, 1, &rank, world, &in_world);
        CHECK_EQ(in_world, expected[rank]);
    }
    MPI_Group_free(&world);
    MPI_Group_free(&group);
}

// The members of an intracommunicator, or the remote ones of an intercommunicator, both as its
// group lists them and as they answer.
static inline void check_comm(MPI_Comm comm, int count, const int *expected) {
    MPI_Group peers = MPI_GROUP_NULL;
    int is_inter, own = rank_in(MPI_COMM_WORLD);
    CHECK_OK(MPI_Comm_test_inter(comm, &is_inter));
    CHECK_OK((is_inter ? MPI_Comm_remote_group : MPI_Comm_group)(comm, &peers));
    check_members(peers, count, expected);

    int *answers = allocate(count, sizeof(int));
    CHECK_OK(MPI_Allgather(&own, 1, MPI_INT, answers, 1, MPI_INT, comm));
    CHECK(memcmp(answers, expected, count * sizeof(int)) == 0);
    free(answers);
}

// The even ranks of the world, joined with the odd ones.
static inline MPI_Comm evens_with_odds(void) {
    MPI_Comm half, inter;
    int parity = rank_in(MPI_COMM_WORLD) % 2;
    MPI_Comm_split(MPI_COMM_WORLD, parity, 0, &half);
    CHECK_OK(MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - parity, 7, &inter));
    MPI_Comm_free(&half);
    return inter;
}

// The value of a hint, or the empty string. Frees the info object.
static inline const char *take_hint(MPI_Info info, const char *key) {
    static char value[64];
    int room = sizeof value, found;
    CHECK_OK(MPI_Info_get_string(info, key, &room, value, &found));
    MPI_Info_free(&info);
    return found ? value : "";
}

#endif
