// The types of Fortran kinds count as predefined in the calls that take only such types.
//
// ranks: 2
// env: METHANE_SHM=off

#include <stdint.h>

#include "windows.h"

enum { WIDEST = 16 };

static void integers_are_swapped(const Window *window) {
    const int ranges[] = {2, 4, 9, 18, 38}, target = neighbour(1);
    const char zero[WIDEST] = {0};
    char value[WIDEST], found[WIDEST];
    memset(value, 7, sizeof value);
    CHECK_OK(MPI_Win_lock_all(0, window->win));
    for (int i = 0; i < LENGTH(ranges); i++) {
        int size;
        MPI_Datatype type;
        MPI_Aint at = window->starts[target] + i * WIDEST;
        CHECK_OK(MPI_Type_create_f90_integer(ranges[i], &type));
        CHECK_OK(MPI_Type_size(type, &size));
        for (int round = 0; round < 2; round++) {
            CHECK_OK(MPI_Compare_and_swap(value, zero, found, type, target, at, window->win));
            CHECK_OK(MPI_Win_flush(target, window->win));
            CHECK_EQ(memcmp(found, round == 0 ? zero : value, size), 0);
        }
    }
    CHECK_OK(MPI_Win_unlock_all(window->win));
}

static void other_types_are_not(const Window *window) {
    int32_t value = 0, found;
    MPI_Datatype integer, types[2];
    MPI_Type_create_f90_integer(9, &integer);
    MPI_Type_contiguous(1, integer, &types[0]);
    MPI_Type_commit(&types[0]);
    MPI_Type_create_f90_real(6, MPI_UNDEFINED, &types[1]);
    CHECK_OK(MPI_Win_lock_all(0, window->win));
    for (int i = 0; i < LENGTH(types); i++) {
        CHECK_CLASS(MPI_Compare_and_swap(&value, &value, &found, types[i], 0, window->starts[0],
                                         window->win),
                    MPI_ERR_TYPE);
    }
    CHECK_OK(MPI_Win_unlock_all(window->win));
    MPI_Type_free(&types[0]);
}

// Adds `value` to a zero, and then fetches it back.
static void add(const Window *window, int slot, MPI_Datatype type, const void *value, size_t size) {
    int target = neighbour(1);
    char found[WIDEST] = {0};
    MPI_Aint at = window->starts[target] + slot * WIDEST;
    CHECK_OK(MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window->win));
    CHECK_OK(MPI_Accumulate(value, 1, type, target, at, 1, type, MPI_SUM, window->win));
    CHECK_OK(MPI_Fetch_and_op(value, found, type, target, at, MPI_SUM, window->win));
    CHECK_OK(MPI_Win_unlock(target, window->win));
    CHECK_EQ(memcmp(found, value, size), 0);
}

static void all_are_added(const Window *window) {
    MPI_Datatype integer, real, pair;
    MPI_Type_create_f90_integer(9, &integer);
    MPI_Type_create_f90_real(15, MPI_UNDEFINED, &real);
    MPI_Type_create_f90_complex(15, MPI_UNDEFINED, &pair);
    const int32_t whole = 3;
    const double parts[2] = {1.5, 2.5};
    add(window, 0, integer, &whole, sizeof whole);
    add(window, 1, real, parts, sizeof parts[0]);
    add(window, 2, pair, parts, sizeof parts);
}

int main(void) {
    MPI_Init(NULL, NULL);
    on_each_kind(all_are_added, 3 * WIDEST);
    on_each_kind(other_types_are_not, WIDEST);
    on_each_kind(integers_are_swapped, 5 * WIDEST);
    return MPI_Finalize();
}
