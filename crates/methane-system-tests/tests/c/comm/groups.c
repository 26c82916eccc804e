// Every group operation, and its errors.
//
// ranks: 5

#include "members.h"

static void set_operations(MPI_Group world) {
    MPI_Group one = world_ranks(3, (int[]){4, 0, 2}), other = world_ranks(3, (int[]){2, 1, 4});
    MPI_Group made;
    MPI_Group_union(one, other, &made);
    CHECK_GROUP(made, 4, 0, 2, 1);
    MPI_Group_intersection(other, one, &made);
    CHECK_GROUP(made, 2, 4);
    MPI_Group_difference(one, other, &made);
    CHECK_GROUP(made, 0);
    MPI_Group_difference(one, world, &made);
    CHECK(made == MPI_GROUP_EMPTY);
    CHECK_OK(MPI_Group_free(&made));
    CHECK(made == MPI_GROUP_NULL);

    int translated[3], rank, likeness;
    MPI_Group_translate_ranks(one, 3, (int[]){0, 1, MPI_PROC_NULL}, other, translated);
    CHECK(translated[0] == 2 && translated[1] == MPI_UNDEFINED && translated[2] == MPI_PROC_NULL);
    MPI_Group_rank(one, &rank);
    CHECK_EQ(rank, ((int[]){1, MPI_UNDEFINED, 2, MPI_UNDEFINED, 0})[rank_in(MPI_COMM_WORLD)]);
    MPI_Group_compare(one, other, &likeness);
    CHECK_EQ(likeness, MPI_UNEQUAL);
    MPI_Group_free(&one);
    MPI_Group_free(&other);
}

static void subsets(MPI_Group world) {
    MPI_Group made;
    int ranges[][3] = {{4, 1, -2}, {0, 0, 1}}, likeness;
    MPI_Group_range_incl(world, 2, ranges, &made);
    CHECK_GROUP(made, 4, 2, 0);
    MPI_Group_range_excl(world, 2, ranges, &made);
    CHECK_GROUP(made, 1, 3);
    MPI_Group_excl(world, 2, (int[]){3, 0}, &made);
    CHECK_GROUP(made, 1, 2, 4);
    MPI_Group_range_incl(world, 1, (int[][3]){{4, 0, -1}}, &made);
    MPI_Group_compare(world, made, &likeness);
    CHECK_EQ(likeness, MPI_SIMILAR);
    MPI_Group_free(&made);
}

static void errors(MPI_Group world) {
    MPI_Group made;
    int rank;
    CHECK_CLASS(MPI_Group_incl(world, 2, (int[]){1, 1}, &made), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Group_excl(world, 1, (int[]){-7}, &made), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Group_incl(world, -1, NULL, &made), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Group_incl(world, 1, NULL, &made), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Group_range_incl(world, 1, (int[][3]){{0, 4, 0}}, &made), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Group_translate_ranks(world, 1, (int[]){5}, world, &rank), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Group_union(world, MPI_GROUP_NULL, &made), MPI_ERR_GROUP);
}

int main(void) {
    MPI_Init(NULL, NULL);
    return_errors();
    MPI_Group world = group_of(MPI_COMM_WORLD);
    set_operations(world);
    subsets(world);
    errors(world);
    MPI_Group_free(&world);
    return MPI_Finalize();
}
