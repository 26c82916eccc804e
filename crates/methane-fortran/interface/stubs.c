// The names that libmpifort exports. Those of ordinary calls are generated, in stubs.inc, and only
// hand their arguments to the converter. This file has the few that take or give something else.

#include <mpi.h>
#include <stddef.h>

typedef void procedure(void);

void methane_fortran_call(procedure *function, size_t count, const char *conversions,
                          void *const *arguments, const size_t *lengths, int *ierror);
void methane_fortran_publish_sentinels(void);

#define CALL(function, conversions, arguments, lengths, ierror)                                   \
    methane_fortran_call((procedure *)function, sizeof conversions - 1, conversions, arguments,   \
                         lengths, ierror)
#define ARGUMENTS(...) ((void *const[]){__VA_ARGS__})
#define LENGTHS(...) ((const size_t[]){__VA_ARGS__})

// Names are weak, so that a profiling library can replace them.
#define ALIAS(name, target) extern __typeof__(target) name __attribute__((weak, alias(#target)));

// A procedure's names in mpif.h and in mpi_f08, where `suffix` is added.
#define EXPORT(name, suffix, target)                                                              \
    ALIAS(mpi_##name##_, target)                                                                  \
    ALIAS(mpi_##name##__, target)                                                                 \
    ALIAS(pmpi_##name##_, target)                                                                 \
    ALIAS(pmpi_##name##__, target)                                                                \
    ALIAS(mpi_##name##_##suffix##_, target)                                                       \
    ALIAS(pmpi_##name##_##suffix##_, target)                                                      \
    ALIAS(pmpir_##name##_##suffix##_, target)

// A predefined callback's name, and the one that MPICH's mpi_f08 gives it.
#define CALLBACK(name, target)                                                                    \
    ALIAS(mpi_##name##_, target)                                                                  \
    ALIAS(__mpi_f08_callbacks_MOD_mpi_##name, target)

#define ATTRIBUTE_CALLBACKS(kind)                                                                 \
    CALLBACK(kind##_null_copy_fn, null_copy)                                                      \
    CALLBACK(kind##_dup_fn, duplicate)                                                            \
    CALLBACK(kind##_null_delete_fn, null_delete)

#include "stubs.inc"

__attribute__((constructor)) static void load(void) { methane_fortran_publish_sentinels(); }

static double wtime(void) { return MPI_Wtime(); }
static double wtick(void) { return MPI_Wtick(); }
static MPI_Aint add(const MPI_Aint *a, const MPI_Aint *b) { return MPI_Aint_add(*a, *b); }
static MPI_Aint subtract(const MPI_Aint *a, const MPI_Aint *b) { return MPI_Aint_diff(*a, *b); }

// It does its work by being a call that the compiler cannot see into.
static void nothing(void) {}

EXPORT(wtime, f08, wtime)
EXPORT(wtick, f08, wtick)
EXPORT(aint_add, f08, add)
EXPORT(aint_diff, f08, subtract)
EXPORT(f_sync_reg, f08ts, nothing)

#pragma GCC diagnostic ignored "-Wunused-parameter"

static void null_copy(const int *owner, const int *keyval, const void *state, const void *value,
                      const void *copy, int *flag, int *ierror) {
    *flag = 0;
    *ierror = MPI_SUCCESS;
}

static void duplicate(const int *owner, const int *keyval, const void *state,
                      const MPI_Aint *value, MPI_Aint *copy, int *flag, int *ierror) {
    *copy = *value;
    *flag = 1;
    *ierror = MPI_SUCCESS;
}

static void duplicate_integer(const int *owner, const int *keyval, const void *state,
                              const int *value, int *copy, int *flag, int *ierror) {
    *copy = *value;
    *flag = 1;
    *ierror = MPI_SUCCESS;
}

static void null_delete(const int *owner, const int *keyval, const void *value, const void *state,
                        int *ierror) {
    *ierror = MPI_SUCCESS;
}

ATTRIBUTE_CALLBACKS(comm)
ATTRIBUTE_CALLBACKS(type)
ATTRIBUTE_CALLBACKS(win)
ALIAS(mpi_null_copy_fn_, null_copy)
ALIAS(mpi_dup_fn_, duplicate_integer)
ALIAS(mpi_null_delete_fn_, null_delete)
CALLBACK(conversion_fn_null, nothing)
CALLBACK(conversion_fn_null_c, nothing)

// In a program that is not position-independent, each name has an address of its own.
procedure *const methane_fortran_null_conversions[] = {
    mpi_conversion_fn_null_,
    mpi_conversion_fn_null_c_,
    __mpi_f08_callbacks_MOD_mpi_conversion_fn_null,
    __mpi_f08_callbacks_MOD_mpi_conversion_fn_null_c,
};

// The procedures of MPICH's mpi module, which programs that were compiled with it call.

static int equal(const int *a, const int *b) { return *a == *b; }
static int unequal(const int *a, const int *b) { return *a != *b; }

#define COMPARISONS(kind)                                                                         \
    ALIAS(__mpi_constants_MOD_##kind##eq, equal)                                                  \
    ALIAS(__mpi_constants_MOD_##kind##neq, unequal)

COMPARISONS(comm)
COMPARISONS(datatype)
COMPARISONS(errhandler)
COMPARISONS(file)
COMPARISONS(group)
COMPARISONS(info)
COMPARISONS(message)
COMPARISONS(op)
COMPARISONS(request)
COMPARISONS(session)
COMPARISONS(win)

// MPI_Sizeof of a scalar and of a vector.
#define SIZEOF(type, bytes)                                                                       \
    static void sizeof_##type(const void *x, int *size, int *ierror) {                            \
        *size = bytes;                                                                            \
        *ierror = MPI_SUCCESS;                                                                    \
    }                                                                                             \
    ALIAS(__mpi_sizeofs_MOD_mpi_sizeof_##type, sizeof_##type)                                     \
    ALIAS(__mpi_sizeofs_MOD_mpi_sizeof_##type##v, sizeof_##type)

SIZEOF(ch, 1)
SIZEOF(ch1, 1)
SIZEOF(cx, 8)
SIZEOF(cx8, 8)
SIZEOF(cx16, 16)
SIZEOF(d, 8)
SIZEOF(i, 4)
SIZEOF(i1, 1)
SIZEOF(i2, 2)
SIZEOF(i4, 4)
SIZEOF(i8, 8)
SIZEOF(l, 4)
SIZEOF(l4, 4)
SIZEOF(r, 4)
SIZEOF(r4, 4)
SIZEOF(r8, 8)
