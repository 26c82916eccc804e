// What the tests of dynamic processes share.

#ifndef WORLDS_H
#define WORLDS_H

#include "check.h"

static inline MPI_Comm parent_comm(void) {
    MPI_Comm parent;
    CHECK_OK(MPI_Comm_get_parent(&parent));
    return parent;
}

// Starts more of this program, with one argument or none.
static inline MPI_Comm spawn(const char *program, char *argument, int count, MPI_Comm comm) {
    char *arguments[] = {argument, NULL};
    MPI_Comm children;
    CHECK_OK(MPI_Comm_spawn(program, arguments, count, MPI_INFO_NULL, 0, comm, &children,
                            MPI_ERRCODES_IGNORE));
    return children;
}

static inline MPI_Info hint(const char *key, const char *value) {
    MPI_Info info;
    CHECK_OK(MPI_Info_create(&info));
    CHECK_OK(MPI_Info_set(info, key, value));
    return info;
}

// Every process of an intercommunicator trades a message with every one of the other side.
static inline void talk_across(MPI_Comm inter, int remote_size) {
    int actual;
    CHECK_OK(MPI_Comm_remote_size(inter, &actual));
    CHECK_EQ(actual, remote_size);
    int rank = rank_in(inter);
    int *ranks = allocate(remote_size, sizeof(int));
    MPI_Request *sends = allocate(remote_size, sizeof(MPI_Request));
    for (int other = 0; other < remote_size; other++) {
        CHECK_OK(MPI_Isend(&rank, 1, MPI_INT, other, 0, inter, &sends[other]));
    }
    for (int other = 0; other < remote_size; other++) {
        CHECK_OK(MPI_Recv(&ranks[other], 1, MPI_INT, other, 0, inter, MPI_STATUS_IGNORE));
        CHECK_EQ(ranks[other], other);
    }
    for (int other = 0; other < remote_size; other++) {
        CHECK_OK(MPI_Wait(&sends[other], MPI_STATUS_IGNORE));
    }
    free(sends);
    free(ranks);
}

// One of the library's counters.
static inline unsigned long long counter(const char *name) {
    int provided, index, count;
    unsigned long long value = 0;
    MPI_T_pvar_session session;
    MPI_T_pvar_handle handle;
    CHECK_OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided));
    CHECK_OK(MPI_T_pvar_get_index(name, MPI_T_PVAR_CLASS_LEVEL, &index));
    CHECK_OK(MPI_T_pvar_session_create(&session));
    CHECK_OK(MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count));
    CHECK_OK(MPI_T_pvar_read(session, handle, &value));
    CHECK_OK(MPI_T_pvar_session_free(&session));
    CHECK_OK(MPI_T_finalize());
    return value;
}

#endif
