#include "pair.h"

#include "kernel.h"
#include "mpi.h"
#include "slots.h"
#include "tcp.h"
#include "way.h"

enum { MOST_STARTED = 256, MOST_PACKED = 64 * KIB };

// What the kernel brings at once to be added. It stays in the cache, yet is worth a system call.
enum { ADDED_AT_ONCE = 256 * KIB };

typedef struct {
    const char *from;
    char *to;
} Buffers;

static Buffers swap_buffers(Buffers own) {
    Buffers theirs = {0};
    through_slots(&(Transfer){.length = sizeof own, .from = (char *)&own, .to = (char *)&theirs});
    return theirs;
}

static void pull_and_add(const Transfer *side, const char *from) {
    static _Alignas(LINE) char brought[ADDED_AT_ONCE];
    for (size_t at = 0; at < side->length; at += sizeof brought) {
        size_t part = lesser(side->length - at, sizeof brought);
        pull(1 - rank, brought, from + at, part);
        side->add(side->to + at, side->addend + at, brought, part);
    }
}

__attribute__((noinline)) static void through_kernel(const Transfer *side) {
    size_t length = side->length, start = 0, part = length;
    make_huge(side->from, side->from == NULL ? 0 : length);
    make_huge(side->to, side->to == NULL ? 0 : length);
    // Nothing can be pushed to a rank that adds.
    Buffers own = {side->from, side->add == NULL ? side->to : NULL}, theirs = swap_buffers(own);
    bool both_ways = side->from != NULL && side->to != NULL;
    bool pulls = both_ways || side->busy != RECEIVER_BUSY;
    bool pushes = !both_ways && side->busy != SENDER_BUSY && theirs.to != NULL;
    if (!both_ways && side->busy == NEITHER_BUSY) {
        // A rank keeps the same half whichever sends, so that half stays in its cache.
        size_t half = length / 2 / LINE * LINE;
        start = rank == 0 ? 0 : half;
        part = rank == 0 ? half : length - half;
    }
    if (side->add != NULL) {
        pull_and_add(side, theirs.from);
    } else if (pulls && side->to != NULL) {
        pull(1 - rank, side->to + start, theirs.from + start, part);
    } else if (pushes) {
        push(1 - rank, theirs.to + start, side->from + start, part);
    }
    if (side->own_to != NULL) {
        copy(side->own_to, side->own_from, length);
    }
    swap_buffers(own);
}

void transfer(const Transfer *side) {
    note_block(side->length, true);
    if (way.route == SOCKET) {
        through_socket(side->from, side->to, side->length);
    } else if (way.route == KERNEL && side->length > LINE) {
        through_kernel(side);
    } else {
        through_slots(side);
    }
}

__attribute__((flatten)) void floor_send(const void *from, size_t length) {
    transfer(&(Transfer){.length = length, .from = from});
}

__attribute__((flatten)) void floor_receive(void *to, size_t length) {
    transfer(&(Transfer){.length = length, .to = to});
}

__attribute__((flatten)) void floor_exchange(const void *from, void *to, size_t length) {
    transfer(&(Transfer){.length = length, .from = from, .to = to});
}

// The receives that have been started, and the sends that wait to travel together.
static struct {
    void *to;
    size_t length;
} started[MOST_STARTED];
static int receives;
static _Alignas(LINE) char outgoing[MOST_PACKED], incoming[MOST_PACKED];
static size_t outgoing_length, incoming_length;

void floor_start_send(const void *from, size_t length) {
    copy(outgoing + outgoing_length, from, length);
    outgoing_length += length;
}

void floor_start_receive(void *to, size_t length) {
    started[receives].to = to;
    started[receives++].length = length;
    incoming_length += length;
}

void floor_finish_all(void) {
    transfer(&(Transfer){.length = receives > 0 ? incoming_length : outgoing_length,
                         .from = outgoing_length > 0 ? outgoing : NULL,
                         .to = receives > 0 ? incoming : NULL});
    const char *next = incoming;
    for (int i = 0; i < receives; next += started[i++].length) {
        copy(started[i].to, next, started[i].length);
    }
    receives = 0;
    outgoing_length = incoming_length = 0;
}
