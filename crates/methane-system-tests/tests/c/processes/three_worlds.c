// MPI_Intercomm_create joins groups from three worlds, two of which have never met, and every
// table of addresses is released afterwards, whether by disconnecting or by freeing.
//
// ranks: 2
// env: METHANE_SHM=off

#include <unistd.h>

#include "worlds.h"

// The parents and the first children are one side, and the second children the other.
static MPI_Comm bridge_parents(const char *program, MPI_Comm links[2], MPI_Comm *side) {
    links[0] = spawn(program, "first", 1, MPI_COMM_WORLD);
    links[1] = spawn(program, "second", 2, MPI_COMM_WORLD);
    CHECK_OK(MPI_Intercomm_merge(links[0], 0, side));
    return links[1];
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm links[2] = {MPI_COMM_NULL, MPI_COMM_NULL}, side, bridge = MPI_COMM_NULL;
    if (argc == 1) {
        bridge = bridge_parents(argv[0], links, &side);
    } else if (strcmp(argv[1], "first") == 0) {
        links[0] = parent_comm();
        CHECK_OK(MPI_Intercomm_merge(links[0], 1, &side));
    } else {
        bridge = links[1] = parent_comm();
        CHECK_OK(MPI_Comm_dup(MPI_COMM_WORLD, &side));
    }

    MPI_Comm inter, everyone;
    CHECK_OK(MPI_Intercomm_create(side, 0, bridge, 0, 7, &inter));
    talk_across(inter, 5 - size_of(side));
    CHECK_OK(MPI_Intercomm_merge(inter, 0, &everyone));
    int sum = rank_in(everyone);
    CHECK_OK(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, everyone));
    CHECK_EQ(sum, 0 + 1 + 2 + 3 + 4);
    CHECK_EQ(counter("known_worlds"), 3);

    CHECK_OK(MPI_Comm_disconnect(&everyone));
    CHECK_OK(MPI_Comm_free(&inter));
    CHECK_OK(MPI_Comm_free(&side));
    if (links[0] != MPI_COMM_NULL) {
        CHECK_OK(MPI_Comm_free(&links[0]));
    }
    if (links[1] != MPI_COMM_NULL) {
        CHECK_OK(MPI_Comm_disconnect(&links[1]));
    }
    // A world that was only freed goes once it has let go of this one too.
    for (double end = MPI_Wtime() + 60; counter("known_worlds") > 1; usleep(1000)) {
        int found;
        CHECK(MPI_Wtime() < end);
        MPI_Iprobe(0, 0, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
    }
    return MPI_Finalize();
}
