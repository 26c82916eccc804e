// The C half of callbacks.f90.

#include <assert.h>
#include <mpi.h>

// Finds `value` behind the attribute that Fortran set, and sets an address one higher.
void exchange_with_c(int keyval, intptr_t value, const MPI_F08_status *status) {
    assert(status == MPI_F08_STATUS_IGNORE);

    const MPI_Aint *seen;
    int found;
    MPI_Comm_get_attr(MPI_COMM_SELF, keyval, &seen, &found);
    assert(found && *seen == value);
    MPI_Comm_set_attr(MPI_COMM_SELF, keyval, (void *)(value + 1));
}
