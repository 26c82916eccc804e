// Communicators of given groups, duplicates, and what a new communicator inherits.
//
// ranks: 6

#include "members.h"

static int me;

static void disjoint_groups_in_one_call(void) {
    const int evens[] = {4, 2, 0}, odds[] = {1, 3};
    MPI_Group group = me == 5  ? MPI_GROUP_EMPTY
                      : me % 2 ? world_ranks(2, odds)
                               : world_ranks(3, evens);
    MPI_Comm made[3];
    CHECK_OK(MPI_Comm_create(MPI_COMM_WORLD, group, &made[0]));
    CHECK_OK(MPI_Comm_create_group(MPI_COMM_WORLD, group, 3, &made[1]));
    CHECK_OK(MPI_Comm_create_from_group(group, "", MPI_INFO_NULL, MPI_ERRORS_RETURN, &made[2]));
    for (int i = 0; i < LENGTH(made); i++) {
        if (me == 5) {
            CHECK(made[i] == MPI_COMM_NULL);
            continue;
        }
        check_comm(made[i], me % 2 ? 2 : 3, me % 2 ? odds : evens);
        CHECK_CLASS(MPI_Send(NULL, 0, MPI_INT, 9, 0, made[i]), MPI_ERR_RANK);
        MPI_Comm_free(&made[i]);
    }
    MPI_Group_free(&group);
}

static const char *hint_of(MPI_Comm comm, const char *key) {
    MPI_Info info;
    CHECK_OK(MPI_Comm_get_info(comm, &info));
    return take_hint(info, key);
}

static void duplicates_copy_attributes_but_not_hints(void) {
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_assert_no_any_tag", "true");
    MPI_Info_set(info, "unheard_of", "true");
    MPI_Comm first, second;
    CHECK_OK(MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &first));
    MPI_Info_free(&info);
    CHECK_STR(hint_of(first, "mpi_assert_no_any_tag"), "true");
    CHECK_STR(hint_of(first, "unheard_of"), "");

    int keyval, found, likeness, *value;
    MPI_Request request;
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &keyval, NULL);
    MPI_Comm_set_attr(first, keyval, &me);
    CHECK_OK(MPI_Comm_idup(first, &second, &request));
    MPI_Comm_delete_attr(first, keyval);
    CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    MPI_Comm_get_attr(second, keyval, &value, &found);
    CHECK(found && value == &me);
    CHECK_STR(hint_of(second, "mpi_assert_no_any_tag"), "false");
    MPI_Comm_compare(first, second, &likeness);
    CHECK_EQ(likeness, MPI_CONGRUENT);
    MPI_Comm_free_keyval(&keyval);
    MPI_Comm_free(&first);
    MPI_Comm_free(&second);
}

// Nothing waits for a late rank, so a message can arrive before its communicator exists.
static void a_message_outruns_its_communicator(void) {
    MPI_Comm comm;
    int value = me;
    if (me == 1) {
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    if (me == 0) {
        MPI_Send(&value, 1, MPI_INT, 1, 0, comm);
        MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
    } else if (me == 1) {
        MPI_Recv(&value, 1, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
        CHECK_EQ(value, 0);
    }
    MPI_Comm_free(&comm);
}

static void errors(void) {
    MPI_Comm made, world = MPI_COMM_WORLD;
    MPI_Group everyone = group_of(world);
    int size;
    CHECK_CLASS(MPI_Comm_create(MPI_COMM_SELF, everyone, &made), MPI_ERR_GROUP);
    CHECK_CLASS(MPI_Comm_create_group(MPI_COMM_SELF, everyone, 0, &made), MPI_ERR_GROUP);
    CHECK_CLASS(MPI_Comm_create_group(world, everyone, MPI_ANY_TAG, &made), MPI_ERR_TAG);
    CHECK_CLASS(MPI_Comm_split(world, -5, 0, &made), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Comm_dup(world, NULL), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Comm_remote_size(world, &size), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Comm_free(&world), MPI_ERR_COMM);
    MPI_Group_free(&everyone);
}

int main(void) {
    MPI_Init(NULL, NULL);
    return_errors();
    me = rank_in(MPI_COMM_WORLD);
    disjoint_groups_in_one_call();
    duplicates_copy_attributes_but_not_hints();
    a_message_outruns_its_communicator();
    errors();
    return MPI_Finalize();
}
