// Sessions before, during and after the world model, with their process sets and buffers.
//
// ranks: 1 3

#include "../comm/members.h"

static MPI_Comm comm_of(MPI_Session session, const char *set) {
    MPI_Group group;
    MPI_Comm comm;
    CHECK_OK(MPI_Group_from_session_pset(session, set, &group));
    CHECK_OK(MPI_Comm_create_from_group(group, set, MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm));
    MPI_Group_free(&group);
    return comm;
}

static void every_set_makes_a_communicator(MPI_Session session) {
    int count;
    CHECK_OK(MPI_Session_get_num_psets(session, MPI_INFO_NULL, &count));
    CHECK(count >= 2);
    for (int n = 0; n < count; n++) {
        char name[MPI_MAX_PSET_NAME_LEN];
        int length = 0, one = 1, members;
        CHECK_OK(MPI_Session_get_nth_pset(session, MPI_INFO_NULL, n, &length, NULL));
        CHECK_OK(MPI_Session_get_nth_pset(session, MPI_INFO_NULL, n, &length, name));
        CHECK_EQ(length, strlen(name) + 1);

        MPI_Info info;
        MPI_Comm comm = comm_of(session, name);
        MPI_Allreduce(&one, &members, 1, MPI_INT, MPI_SUM, comm);
        CHECK_OK(MPI_Session_get_pset_info(session, name, &info));
        CHECK_EQ(atoi(take_hint(info, "mpi_size")), members);
        MPI_Comm_free(&comm);
    }
    MPI_Group group;
    CHECK_CLASS(MPI_Group_from_session_pset(session, "mpi://ELSEWHERE", &group), MPI_ERR_ARG);
}

static void communicators_use_its_buffer(MPI_Session session) {
    MPI_Comm comm = comm_of(session, "mpi://SELF");
    char buffer[sizeof(int) + MPI_BSEND_OVERHEAD], *detached;
    int value = 5, size;
    CHECK_CLASS(MPI_Bsend(&value, 1, MPI_INT, 0, 0, comm), MPI_ERR_BUFFER);
    CHECK_OK(MPI_Session_attach_buffer(session, buffer, sizeof buffer));
    CHECK_OK(MPI_Bsend(&value, 1, MPI_INT, 0, 0, comm));
    CHECK_OK(MPI_Recv(&value, 1, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE));
    CHECK_OK(MPI_Session_flush_buffer(session));
    CHECK_OK(MPI_Session_detach_buffer(session, &detached, &size));
    CHECK(detached == buffer && size == sizeof buffer);
    MPI_Comm_free(&comm);
}

static void use_a_session(void) {
    MPI_Session session;
    MPI_Info info;
    CHECK_OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session));
    CHECK_OK(MPI_Session_get_info(session, &info));
    CHECK_STR(take_hint(info, "thread_level"), "MPI_THREAD_MULTIPLE");
    every_set_makes_a_communicator(session);
    communicators_use_its_buffer(session);
    CHECK_OK(MPI_Session_finalize(&session));
    CHECK(session == MPI_SESSION_NULL);
}

int main(void) {
    int initialized;
    use_a_session();
    use_a_session();
    MPI_Initialized(&initialized);
    CHECK(!initialized);

    MPI_Session outlasting;
    MPI_Init(NULL, NULL);
    use_a_session();
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &outlasting);
    MPI_Comm comm = comm_of(outlasting, "mpi://WORLD");
    MPI_Finalize();
    CHECK_OK(MPI_Barrier(comm));
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&outlasting);
    use_a_session();
    return 0;
}
