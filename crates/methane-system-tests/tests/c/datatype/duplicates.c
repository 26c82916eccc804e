// A duplicate has its original's attributes and committed state, but not its name.
//
// ranks: 1

#include "check.h"

static int count_deletion(MPI_Datatype type, int keyval, void *counter, void *state) {
    (void)type, (void)keyval, (void)state;
    ++*(int *)counter;
    return MPI_SUCCESS;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Datatype original, copy;
    int keyval, deletions = 0;
    MPI_Type_dup(MPI_INT, &original);
    MPI_Type_set_name(original, "cell");
    MPI_Type_create_keyval(MPI_TYPE_DUP_FN, count_deletion, &keyval, NULL);
    MPI_Type_set_attr(original, keyval, &deletions);
    MPI_Type_dup(original, &copy);
    MPI_Type_free(&original);
    CHECK_EQ(deletions, 1);

    char name[MPI_MAX_OBJECT_NAME];
    int length, sum = 1;
    MPI_Type_get_name(copy, name, &length);
    CHECK_STR(name, "");
    MPI_Reduce_local(&deletions, &sum, 1, copy, MPI_SUM);
    CHECK_EQ(sum, 2);

    MPI_Type_free(&copy);
    CHECK_EQ(deletions, 2);
    MPI_Type_free_keyval(&keyval);
    return MPI_Finalize();
}
