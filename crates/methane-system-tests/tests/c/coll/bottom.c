// A block of MPI_BOTTOM may have any displacement, even one that looks like a sentinel's address.
//
// ranks: 2

#include "check.h"

// One char, at the address of `place`.
static MPI_Datatype absolute(const char *place) {
    MPI_Aint address;
    MPI_Datatype type;
    CHECK_OK(MPI_Get_address(place, &address));
    CHECK_OK(MPI_Type_create_hindexed_block(1, 1, &address, MPI_CHAR, &type));
    CHECK_OK(MPI_Type_commit(&type));
    return type;
}

static void blocks_at(int first, int second) {
    const char mine = (char)('a' + rank_in(MPI_COMM_WORLD));
    const int ones[] = {1, 1}, zeros[] = {0, 0}, places[] = {first, second};
    char room[5] = {0};
    MPI_Datatype middle = absolute(&room[2]);
    CHECK_OK(MPI_Allgatherv(&mine, 1, MPI_CHAR, MPI_BOTTOM, ones, places, middle, MPI_COMM_WORLD));
    CHECK(room[2 + first] == 'a' && room[2 + second] == 'b');

    const MPI_Datatype chars[] = {MPI_CHAR, MPI_CHAR}, middles[] = {middle, middle};
    memset(room, 0, sizeof room);
    CHECK_OK(MPI_Alltoallw(&mine, ones, zeros, chars, MPI_BOTTOM, ones, places, middles,
                           MPI_COMM_WORLD));
    CHECK(room[2 + first] == 'a' && room[2 + second] == 'b');
    MPI_Type_free(&middle);
}

static void displacements_may_be_addresses(void) {
    const int mine = 1 + rank_in(MPI_COMM_WORLD);
    const MPI_Count ones[] = {1, 1};
    const MPI_Datatype ints[] = {MPI_INT, MPI_INT};
    const MPI_Aint zeros[] = {0, 0};
    MPI_Aint places[2];
    int room[2] = {0};
    MPI_Get_address(&room[0], &places[0]);
    MPI_Get_address(&room[1], &places[1]);
    CHECK_OK(
        MPI_Alltoallw_c(&mine, ones, zeros, ints, MPI_BOTTOM, ones, places, ints, MPI_COMM_WORLD));
    CHECK(room[0] == 1 && room[1] == 2);
    CHECK_CLASS(MPI_Alltoallw_c(&mine, ones, zeros, ints, NULL, ones, zeros, ints, MPI_COMM_WORLD),
                MPI_ERR_BUFFER);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    return_errors();
    blocks_at(1, 2);
    blocks_at(-1, -2);
    displacements_may_be_addresses();
    return MPI_Finalize();
}
