// Attributes and their callbacks, the predefined attributes, and names.
//
// ranks: 2

#include "check.h"

static int cached[3], deleted[8], deletions, refuse;

// cppcheck-suppress constParameter
static int note_deletion(MPI_Comm comm, int keyval, void *value, void *extra) {
    (void)keyval;
    CHECK(extra == cached && size_of(comm) > 0);
    if (refuse) {
        return MPI_ERR_IO;
    }
    deleted[deletions++] = (int)((int *)value - cached);
    return MPI_SUCCESS;
}

static int *get(MPI_Comm comm, int keyval) {
    int *value, found;
    CHECK_OK(MPI_Comm_get_attr(comm, keyval, &value, &found));
    return found ? value : NULL;
}

static int new_keyval(void) {
    int keyval;
    CHECK_OK(MPI_Comm_create_keyval(MPI_COMM_DUP_FN, note_deletion, &keyval, cached));
    return keyval;
}

static void setting_and_deleting(void) {
    int keyval = new_keyval(), stale = keyval;
    CHECK(get(MPI_COMM_WORLD, keyval) == NULL);
    CHECK_OK(MPI_Comm_set_attr(MPI_COMM_WORLD, keyval, &cached[0]));
    CHECK_OK(MPI_Comm_set_attr(MPI_COMM_WORLD, keyval, &cached[1]));
    CHECK(deletions == 1 && deleted[0] == 0 && get(MPI_COMM_SELF, keyval) == NULL);
    CHECK_CLASS(MPI_Type_set_attr(MPI_INT, keyval, cached), MPI_ERR_KEYVAL);

    refuse = 1;
    CHECK_EQ(MPI_Comm_delete_attr(MPI_COMM_WORLD, keyval), MPI_ERR_IO);
    CHECK(get(MPI_COMM_WORLD, keyval) == &cached[1]);
    refuse = 0;

    CHECK_OK(MPI_Comm_free_keyval(&keyval));
    CHECK_EQ(keyval, MPI_KEYVAL_INVALID);
    CHECK_OK(MPI_Comm_delete_attr(MPI_COMM_WORLD, stale));
    CHECK_EQ(deletions, 2);
    CHECK_CLASS(MPI_Comm_set_attr(MPI_COMM_WORLD, stale, cached), MPI_ERR_KEYVAL);
}

static void predefined_attributes(void) {
    CHECK_EQ(*get(MPI_COMM_WORLD, MPI_HOST), MPI_PROC_NULL);
    CHECK_EQ(*get(MPI_COMM_WORLD, MPI_IO), MPI_ANY_SOURCE);
    CHECK_EQ(*get(MPI_COMM_WORLD, MPI_APPNUM), 0);
    CHECK(get(MPI_COMM_WORLD, MPI_WTIME_IS_GLOBAL) != NULL);
    CHECK_CLASS(MPI_Comm_set_attr(MPI_COMM_WORLD, MPI_TAG_UB, cached), MPI_ERR_KEYVAL);
    CHECK_CLASS(MPI_Comm_delete_attr(MPI_COMM_WORLD, MPI_KEYVAL_INVALID), MPI_ERR_KEYVAL);
}

static void names(void) {
    char name[MPI_MAX_OBJECT_NAME], long_name[2 * MPI_MAX_OBJECT_NAME] = {0};
    int length;
    MPI_Comm_get_name(MPI_COMM_WORLD, name, &length);
    CHECK_STR(name, "MPI_COMM_WORLD");
    MPI_Type_get_name(MPI_DOUBLE_INT, name, &length);
    CHECK_STR(name, "MPI_DOUBLE_INT");
    MPI_Type_get_name(MPI_DATATYPE_NULL, name, &length);
    CHECK_STR(name, "MPI_DATATYPE_NULL");

    MPI_Comm_set_name(MPI_COMM_SELF, " just me  ");
    MPI_Comm_get_name(MPI_COMM_SELF, name, &length);
    CHECK_STR(name, " just me");
    memset(long_name, 'n', sizeof long_name - 1);
    MPI_Comm_set_name(MPI_COMM_SELF, long_name);
    MPI_Comm_get_name(MPI_COMM_SELF, name, &length);
    CHECK_EQ(length, MPI_MAX_OBJECT_NAME - 1);
}

int main(void) {
    MPI_Init(NULL, NULL);
    return_errors();
    setting_and_deleting();
    predefined_attributes();
    names();

    // Finalizing deletes those of MPI_COMM_SELF, the last first, while MPI still works.
    deletions = 0;
    for (int i = 0; i < LENGTH(cached); i++) {
        MPI_Comm_set_attr(MPI_COMM_SELF, new_keyval(), &cached[i]);
    }
    MPI_Finalize();
    CHECK(deletions == 3 && deleted[0] == 2 && deleted[1] == 1 && deleted[2] == 0);
}
