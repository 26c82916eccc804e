// Between two ranks, every collective is one transfer.

#include "crowd.h"
#include "mpi.h"
#include "pair.h"
#include "way.h"

static Transfer with_copy(Transfer side, char *to, const char *from) {
    side.own_to = to;
    side.own_from = from;
    return side;
}

static Transfer with_sum(Transfer side, const char *addend) {
    side.add = add_doubles;
    side.addend = addend;
    return side;
}

static Transfer side_of(FloorCollective which, const char *from, char *to, size_t length,
                        int root) {
    static char nothing;
    size_t own = rank * length, other = length - own;
    Transfer sending = {.length = length, .from = from}, receiving = {.length = length, .to = to};
    Transfer both = {.length = length, .from = from, .to = to};
    switch (which) {
    case FLOOR_BCAST:
        return rank == root ? sending : receiving;
    case FLOOR_GATHER:
        sending.busy = receiving.busy = RECEIVER_BUSY;
        receiving.to += other;
        return rank == root ? with_copy(receiving, to + own, from) : sending;
    case FLOOR_SCATTER:
        sending.busy = receiving.busy = SENDER_BUSY;
        sending.from += other;
        return rank == root ? with_copy(sending, to, from + own) : receiving;
    case FLOOR_ALLGATHER:
        both.to += other;
        return with_copy(both, to + own, from);
    case FLOOR_ALLTOALL:
        both.from += other;
        both.to += other;
        return with_copy(both, to + own, from + own);
    case FLOOR_REDUCE:
        return rank == root ? with_sum(receiving, from) : sending;
    case FLOOR_ALLREDUCE:
        return with_sum(both, from);
    case FLOOR_REDUCE_SCATTER:
        both.from += other;
        return with_sum(both, from + own);
    case FLOOR_SCAN:
        return rank == 0 ? with_copy(sending, to, from) : with_sum(receiving, from);
    case FLOOR_EXSCAN:
        return rank == 0 ? sending : receiving;
    case FLOOR_BARRIER:
        break;
    }
    return (Transfer){.from = &nothing, .to = &nothing};
}

__attribute__((flatten)) static void between_two(FloorCollective which, const char *from, char *to,
                                                 size_t length, int root) {
    Transfer side = side_of(which, from, to, length, root);
    transfer(&side);
}

void floor_collective(FloorCollective which, const void *from, void *to, size_t length, int root) {
    (ranks == 2 ? between_two : among_crowd)(which, from, to, length, root);
}
