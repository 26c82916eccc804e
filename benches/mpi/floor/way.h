// The way in which the floor moves data. No one way is quickest at every length, pattern and
// distance, so each case first tries the choices, and is then timed with the best.

#ifndef WAY_H
#define WAY_H

#include "../measure.h"

enum { LINE = 64, KIB = 1024, MIB = 1024 * KIB };
enum { SHORTEST_STREAMED = 2 * KIB, LONGEST_PIECE = 128 * KIB };
enum { PAIR_ROOM = MIB, BOARD_ROOM = 16 * MIB };

enum Route {
    // Shared memory, in which each direction has slots of its own and takes them in turn.
    RING,
    // Shared memory, in which an answer is written where the question was read.
    SHUTTLE,
    // Shared memory, in which a rank of a crowd writes once for all its readers.
    BOARD,
    // One copy by the kernel, of which two ranks make half each if neither has other work.
    KERNEL,
    SOCKET,
};

typedef struct {
    int route;
    // Whether a loop of vector moves stands in for `memcpy`.
    int by_vectors;
    // Whether what another CPU will read is written past the caches.
    int streams;
    // The most bytes of a block that are passed at once, and that are under way in all.
    int piece, room;
    // The pauses between two polls. A poll takes the line from a writer that is about to fill it.
    int pauses;
    // Whether the processor is kept from reading a payload on a guess that the wait for it is over.
    int fences;
    // Whether a rank copies its own block after the transfer, and not piece by piece along with it.
    int own_last;
    // Whether a crowd's neighbouring ranks share a CPU, and whether its ranks sleep or yield.
    int in_halves, sleeps;
} Way;

extern Way way;

// What this rank has been asked to move in the present case, which decides what is worth trying.
typedef struct {
    size_t longest_block;
    bool has_kernel_route;
} Demand;

extern Demand demand;

static inline void note_block(size_t length, bool has_kernel_route) {
    if (length > demand.longest_block) {
        demand.longest_block = length;
        demand.has_kernel_route = has_kernel_route;
    }
}

// Tries each choice in turn, for about `seconds`, and keeps it if `timed` is then quicker. Returns
// the names of the options that it arrived at.
const char *choose_way(Case timed, double seconds);

#endif
