// The handler that a process is started with serves its predefined communicators, and the calls
// that it makes before MPI_Init and after MPI_Finalize.
//
// ranks: 1

#include "../processes/worlds.h"

static void check_handler(MPI_Comm comm, MPI_Errhandler expected) {
    MPI_Errhandler handler;
    CHECK_OK(MPI_Comm_get_errhandler(comm, &handler));
    CHECK(handler == expected);
    CHECK_OK(MPI_Errhandler_free(&handler));
}

static void check_started_with(MPI_Errhandler expected, const char *name) {
    check_handler(MPI_COMM_WORLD, expected);
    check_handler(MPI_COMM_SELF, expected);
    char value[64];
    int length = sizeof value, found;
    CHECK_OK(MPI_Info_get_string(MPI_INFO_ENV, "mpi_initial_errhandler", &length, value, &found));
    CHECK(found);
    CHECK_STR(value, name);
}

static void child(void) {
    int rank;
    CHECK_CLASS(MPI_Comm_rank(MPI_COMM_WORLD, &rank), MPI_ERR_OTHER);
    MPI_Init(NULL, NULL);
    check_started_with(MPI_ERRORS_RETURN, "mpi_errors_return");
    MPI_Comm parent = parent_comm();
    check_handler(parent, MPI_ERRORS_RETURN);
    CHECK_OK(MPI_Comm_disconnect(&parent));
    MPI_Finalize();
    CHECK_CLASS(MPI_Comm_rank(MPI_COMM_WORLD, &rank), MPI_ERR_OTHER);
}

static int spawn_with(const char *program, const char *handler, MPI_Comm *children) {
    MPI_Info info = hint("mpi_initial_errhandler", handler);
    char *arguments[] = {"child", NULL};
    int code = MPI_Comm_spawn(program, arguments, 1, info, 0, MPI_COMM_WORLD, children,
                              MPI_ERRCODES_IGNORE);
    MPI_Info_free(&info);
    return code;
}

int main(int argc, char **argv) {
    if (argc > 1) {
        child();
        return 0;
    }
    MPI_Init(&argc, &argv);
    check_started_with(MPI_ERRORS_ARE_FATAL, "mpi_errors_are_fatal");
    return_errors();
    MPI_Comm children;
    CHECK_CLASS(spawn_with(argv[0], "mpi_errors_ignore", &children), MPI_ERR_INFO_VALUE);
    CHECK_OK(spawn_with(argv[0], "MPI_ERRORS_RETURN", &children));
    CHECK_OK(MPI_Comm_disconnect(&children));
    return MPI_Finalize();
}
