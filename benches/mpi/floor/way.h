// The way in which the floor moves data. No one way is quickest at every length, pattern and
// distance, so each case first tries the choices, and is then timed with the best.

#ifndef WAY_H
#define WAY_H

#include "../measure.h"

enum { LINE = 64, KIB = 1024, MIB = 1024 * KIB };
enum { LONGEST_PIECE = 128 * KIB, PAIR_ROOM = 256 * KIB, BOARD_ROOM = 16 * MIB };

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
    // The most bytes of a block that are passed at once, and that a crowd has under way in all.
    int piece, room;
    // The pauses between two polls. A poll takes the line from a writer that is about to fill it.
    int pauses;
    // Whether the processor is kept from reading a payload on a guess that the wait for it is over.
    int fences;
    // Whether a crowd's neighbouring ranks share a CPU, and whether its ranks sleep or yield.
    int in_halves, sleeps;
} Way;

extern Way way;

// The bytes in the longest block that this rank has moved in the present case.
extern size_t longest_block;

static inline void note_block(size_t length) {
    longest_block = length > longest_block ? length : longest_block;
}

// Tries each choice in turn, for about `seconds`, and keeps it if `timed` is then quicker. Returns
// the names of the options that it arrived at.
const char *choose_way(Case timed, double seconds);

#endif
