// A send can be cancelled as its receiver closes its session and exits, or afterwards.
//
// ranks: 2

#include <unistd.h>

#include "check.h"

int main(void) {
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "pair", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Request requests[2];
    int is_sender = rank_in(comm) == 0, value = 1, cancelled;
    for (int i = 0; is_sender && i < 2; i++) {
        MPI_Issend(&value, 1, MPI_INT, 1, 0, comm, &requests[i]);
    }
    MPI_Barrier(comm);
    usleep((is_sender ? 100 : 200) * 1000);
    for (int i = 0; is_sender && i < 2; i++) {
        MPI_Status status;
        MPI_Cancel(&requests[i]);
        MPI_Wait(&requests[i], &status);
        MPI_Test_cancelled(&status, &cancelled);
        CHECK(cancelled);
    }
    MPI_Group_free(&group);
    return MPI_Session_finalize(&session);
}
