// Collectives between two groups, with null arguments wherever the standard ignores them.
// ranks: 5

#include "forms.h"

// World ranks 0 and 1 face world ranks 2, 3 and 4. The root is world rank 1.
enum { LEFT = 2, RIGHT = 3, LONG_BLOCK = 5000 };

static int rank;
static MPI_Comm inter;

static void gather(Form form, int count) {
    int *blocks = allocate((size_t)RIGHT * count, sizeof(int));
    if (rank == 0) {
        IN_FORM(form, Gather, gather, NULL, 0, MPI_DATATYPE_NULL, NULL, count, MPI_DATATYPE_NULL,
                MPI_PROC_NULL, inter);
    } else if (rank == 1) {
        IN_FORM(form, Gather, gather, NULL, -1, MPI_DATATYPE_NULL, blocks, count, MPI_INT,
                MPI_ROOT, inter);
        for (int i = 0; i < RIGHT * count; i++) {
            CHECK_EQ(blocks[i], LEFT + i / count);
        }
    } else {
        for (int i = 0; i < count; i++) {
            blocks[i] = rank;
        }
        IN_FORM(form, Gather, gather, blocks, count, MPI_INT, NULL, -1, MPI_DATATYPE_NULL, 1,
                inter);
    }
    free(blocks);
}

static void reduce(Form form) {
    int sum = -1;
    if (rank == 0) {
        IN_FORM(form, Reduce, reduce, NULL, &sum, 1, MPI_DATATYPE_NULL, MPI_OP_NULL, MPI_PROC_NULL,
                inter);
    } else if (rank == 1) {
        IN_FORM(form, Reduce, reduce, NULL, &sum, 1, MPI_INT, MPI_SUM, MPI_ROOT, inter);
    } else {
        IN_FORM(form, Reduce, reduce, &rank, NULL, 1, MPI_INT, MPI_SUM, 1, inter);
    }
    CHECK_EQ(sum, rank == 1 ? 2 + 3 + 4 : -1);
}

static void each_group_gets_the_data_of_the_other(Form form) {
    int sum = -1, ranks[RIGHT] = {0};
    IN_FORM(form, Barrier, barrier, inter);
    IN_FORM(form, Allreduce, allreduce, &rank, &sum, 1, MPI_INT, MPI_SUM, inter);
    CHECK_EQ(sum, rank < LEFT ? 2 + 3 + 4 : 0 + 1);
    IN_FORM(form, Allgather, allgather, &rank, 1, MPI_INT, ranks, 1, MPI_INT, inter);
    CHECK_EQ(ranks[1], rank < LEFT ? 3 : 1);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    rank = rank_in(MPI_COMM_WORLD);
    MPI_Comm side;
    MPI_Comm_split(MPI_COMM_WORLD, rank < LEFT, 0, &side);
    MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, rank < LEFT ? LEFT : 0, 0, &inter);
    for (Form form = BLOCKING; form < FORMS; form++) {
        gather(form, 1);
        gather(form, LONG_BLOCK);
        reduce(form);
        each_group_gets_the_data_of_the_other(form);
    }
    MPI_Comm_free(&inter);
    MPI_Comm_free(&side);
    return MPI_Finalize();
}
