// Error handlers that throw, through the library and into the caller.

#include <mpi.h>

#include <cstdio>

template <typename Handle> static void raise(Handle *, int *code, ...) { throw *code; }

template <typename Call> static bool throws(int expected, Call call) {
    int error_class = MPI_SUCCESS;
    try {
        call();
    } catch (int code) {
        MPI_Error_class(code, &error_class);
    }
    return error_class == expected;
}

static bool a_bad_send_throws() {
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(raise<MPI_Comm>, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    return throws(MPI_ERR_COUNT, [] { MPI_Send(nullptr, -1, MPI_INT, 0, 0, MPI_COMM_WORLD); });
}

// This handler belongs to an object that the call frees.
static bool a_failed_close_throws() {
    MPI_File file;
    MPI_Errhandler handler;
    int mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    MPI_File_open(MPI_COMM_SELF, "doomed", mode, MPI_INFO_NULL, &file);
    MPI_File_create_errhandler(raise<MPI_File>, &handler);
    MPI_File_set_errhandler(file, handler);
    std::remove("doomed");
    return throws(MPI_ERR_NO_SUCH_FILE, [&] { MPI_File_close(&file); });
}

int main() {
    MPI_Init(nullptr, nullptr);
    bool both_throw = a_bad_send_throws() && a_failed_close_throws();
    MPI_Finalize();
    return both_throw ? 0 : 1;
}
