// What a rank has sent arrives even if that rank has closed its session and exited.
//
// ranks: 4

#include <unistd.h>

#include "check.h"

int main(void) {
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    int me;
    MPI_Group_rank(group, &me);
    if (me > 0) {
        usleep(300 * 1000);
    }
    MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    int value = me == 0 ? 42 : 0;
    MPI_Bcast(&value, 1, MPI_INT, 0, comm);
    CHECK_EQ(value, 42);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    return MPI_Session_finalize(&session);
}
