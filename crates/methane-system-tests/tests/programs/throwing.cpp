// An error handler that throws, through the library and into the caller.

#include <mpi.h>

static void raise(MPI_Comm *, int *code, ...) { throw *code; }

int main() {
    MPI_Errhandler handler;
    MPI_Init(nullptr, nullptr);
    MPI_Comm_create_errhandler(raise, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    int error_class = MPI_SUCCESS;
    try {
        MPI_Send(nullptr, -1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    } catch (int code) {
        MPI_Error_class(code, &error_class);
    }
    MPI_Finalize();
    return error_class == MPI_ERR_COUNT ? 0 : 1;
}
