// Shared windows lie in rank order and are open to loads and stores; attributes and hints are right.
//
// ranks: 1 3
// env: METHANE_SHM=off

#include <stdint.h>

#include "check.h"

static void *attribute(MPI_Win win, int keyval) {
    void *value;
    int found;
    MPI_Win_get_attr(win, keyval, &value, &found);
    CHECK(found);
    return value;
}

// Rank r has r ints, and fills them with its rank.
static void parts_follow_each_other(MPI_Comm node) {
    int rank = rank_in(node), *own, *all, unit;
    MPI_Aint size;
    MPI_Win win;
    MPI_Win_allocate_shared(rank * sizeof(int), sizeof(int), MPI_INFO_NULL, node, &own, &win);
    CHECK(attribute(win, MPI_WIN_BASE) == own);
    CHECK_EQ(*(MPI_Aint *)attribute(win, MPI_WIN_SIZE), rank * sizeof(int));
    CHECK_EQ(*(int *)attribute(win, MPI_WIN_DISP_UNIT), sizeof(int));
    CHECK_EQ(*(int *)attribute(win, MPI_WIN_CREATE_FLAVOR), MPI_WIN_FLAVOR_SHARED);
    CHECK_EQ(*(int *)attribute(win, MPI_WIN_MODEL), MPI_WIN_UNIFIED);
    for (int i = 0; i < rank; i++) {
        own[i] = rank;
    }
    MPI_Win_fence(0, win);
    MPI_Win_shared_query(win, MPI_PROC_NULL, &size, &unit, &all);
    CHECK_EQ(size, size_of(node) > 1 ? sizeof(int) : 0);
    for (int owner = 0; owner < size_of(node); owner++) {
        for (int i = 0; i < owner; i++) {
            CHECK_EQ(*all++, owner);
        }
    }
    MPI_Win_free(&win);
}

static void check_hint(MPI_Win win, const char *key, const char *expected) {
    char value[64];
    int length = sizeof value, found;
    MPI_Info info;
    MPI_Win_get_info(win, &info);
    MPI_Info_get_string(info, key, &length, value, &found);
    CHECK(found);
    CHECK_STR(value, expected);
    MPI_Info_free(&info);
}

static void hints_are_followed(MPI_Comm node) {
    int *own, *first, unit;
    MPI_Aint size;
    MPI_Info info;
    MPI_Win win;
    MPI_Info_create(&info);
    MPI_Info_set(info, "alloc_shared_noncontig", "true");
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "65536");
    MPI_Info_set(info, "accumulate_ordering", "RAR, waw");
    MPI_Info_set(info, "accumulate_ops", "nonsense");
    MPI_Win_allocate_shared(0, 1, info, node, &own, &win);
    CHECK(own == NULL);
    MPI_Win_free(&win);
    MPI_Win_allocate_shared(sizeof(int), 1, info, node, &own, &win);
    MPI_Info_free(&info);
    CHECK_EQ((uintptr_t)own % 65536, 0);
    check_hint(win, "alloc_shared_noncontig", "true");
    check_hint(win, "accumulate_ordering", "rar,waw");
    check_hint(win, "accumulate_ops", "same_op_no_op");

    *own = 40 + rank_in(node);
    MPI_Win_fence(0, win);
    for (int rank = 0; rank < size_of(node); rank++) {
        MPI_Win_shared_query(win, rank, &size, &unit, &first);
        CHECK_EQ(*first, 40 + rank);
    }
    MPI_Win_free(&win);
}

// The first part is rank 0's even where it cannot be loaded from, and then it is empty.
static void private_memory_is_not_shared(MPI_Comm node) {
    int own, *first, unit;
    MPI_Aint size;
    MPI_Win win;
    MPI_Win_create(&own, sizeof own, 1, MPI_INFO_NULL, node, &win);
    MPI_Win_shared_query(win, MPI_PROC_NULL, &size, &unit, &first);
    CHECK_EQ(size, rank_in(node) == 0 ? sizeof own : 0);
    CHECK(first == (rank_in(node) == 0 ? &own : NULL));
    MPI_Win_free(&win);
}

int main(void) {
    MPI_Comm node;
    MPI_Init(NULL, NULL);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    parts_follow_each_other(node);
    hints_are_followed(node);
    private_memory_is_not_shared(node);
    MPI_Comm_free(&node);
    return MPI_Finalize();
}
