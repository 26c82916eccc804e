#include "way.h"

#include <stdio.h>

#include "kernel.h"
#include "world.h"

enum { TRIES = 3, MOST_OPTIONS = 4, SHORTEST_BY_KERNEL = 16 * KIB };

// An option must gain this much, so that noise decides little.
static const double WORTH_CHANGING = 0.98;

// One that is this much slower than the best is not tried again.
static const double HOPELESS = 1.5;

typedef struct {
    int value;
    const char *name;
    // It is tried only on blocks of at least this many bytes.
    size_t shortest;
} Option;

// A field of the way. The search starts from its first option.
typedef struct {
    int *field;
    Option options[MOST_OPTIONS + 1];
} Choice;

Way way;
Demand demand;

static const Choice FOR_A_PAIR[] = {
    {&way.streams, {{false, "", 0}, {true, " streamed", SHORTEST_STREAMED}}},
    {&way.piece, {{32 * KIB, "", 0}, {8 * KIB, " 8K", 9 * KIB}, {128 * KIB, " 128K", 32 * KIB}}},
    {&way.pauses, {{1, "", 0}, {3, " pauses=3", 0}, {4, " pauses=4", 0}, {0, " pauses=0", 0}}},
    {&way.route, {{SHUTTLE, " shuttle", 0}, {RING, " ring", 0}}},
    {&way.room, {{256 * KIB, "", 0}, {PAIR_ROOM, " room=1M", 512 * KIB}}},
    {&way.own_last, {{false, "", 0}, {true, " own-last", 512 * KIB}}},
    {&way.fences, {{false, "", 0}, {true, " fence", 512}}},
    {&way.by_vectors, {{false, "", 0}, {true, " vectors", LINE}}},
    {0},
};

static const Choice FOR_A_CROWD[] = {
    {&way.in_halves, {{true, "", 0}, {false, " alternate", 0}}},
    {&way.streams, {{false, "", 0}, {true, " streamed", SHORTEST_STREAMED}}},
    {&way.room, {{4 * MIB, "", 0}, {MIB, " room=1M", LINE}, {BOARD_ROOM, " room=16M", 4 * KIB}}},
    {&way.piece, {{128 * KIB, "", 0}, {MIB, " 1M", 128 * KIB}}},
    {&way.sleeps, {{false, "", 0}, {true, " sleep", 0}}},
    {&way.route, {{BOARD, " board", 0}}},
    {0},
};

static const Choice FOR_A_SOCKET[] = {
    {&way.piece, {{MIB, "", 0}, {256 * KIB, " 256K", 256 * KIB}, {60 * KIB, " 60K", 60 * KIB}}},
    {&way.route, {{SOCKET, " socket", 0}}},
    {0},
};

// The seconds that an iteration takes at best. Every rank gets the same answer.
static double try_way(Case timed, double seconds, double to_beat) {
    take_cpu();
    time_batch(timed, 1);
    long iterations = 1;
    double taken = time_batch(timed, iterations);
    while (taken < seconds / (3 * TRIES)) {
        iterations *= 3;
        taken = time_batch(timed, iterations);
    }
    for (int try = 1; try < TRIES && taken < seconds; try++) {
        double again = time_batch(timed, iterations);
        taken = again < taken ? again : taken;
        if (taken > HOPELESS * to_beat * (double)iterations) {
            break;
        }
    }
    return taken / (double)iterations;
}

// Leaves the best option in the choice's field, and its time in `least`.
static const Option *choose(const Choice *choice, Case timed, double seconds, double *least) {
    const Option *best = choice->options;
    size_t block = (size_t)greatest((double)demand.longest_block);
    for (const Option *option = best + 1; option->name != NULL; option++) {
        if (block < option->shortest) {
            continue;
        }
        *choice->field = option->value;
        double taken = try_way(timed, seconds, *least);
        if (taken < WORTH_CHANGING * *least) {
            best = option;
            *least = taken;
        }
    }
    *choice->field = best->value;
    return best;
}

// The kernel's copy is tried last, against the best use of shared memory, and replaces all of it.
static bool choose_kernel(Case timed, double seconds, double least) {
    bool is_worth_trying = demand.has_kernel_route && demand.longest_block >= SHORTEST_BY_KERNEL;
    if (uses_tcp || !may_attach || greatest(is_worth_trying) == 0) {
        return false;
    }
    int route = way.route;
    way.route = KERNEL;
    if (try_way(timed, seconds, least) >= WORTH_CHANGING * least) {
        way.route = route;
    }
    return way.route == KERNEL;
}

const char *choose_way(Case timed, double seconds) {
    static char description[128];
    const Choice *choices = uses_tcp ? FOR_A_SOCKET : ranks == 2 ? FOR_A_PAIR : FOR_A_CROWD;
    for (const Choice *choice = choices; choice->field != NULL; choice++) {
        *choice->field = choice->options[0].value;
    }
    demand = (Demand){0};
    forget_huge_pages();
    // The first try warms the caches, which would otherwise count against the first options.
    try_way(timed, seconds, 0);
    double least = try_way(timed, seconds, seconds);
    int written = 0;
    for (const Choice *choice = choices; choice->field != NULL; choice++) {
        const char *name = choose(choice, timed, seconds, &least)->name;
        written += snprintf(description + written, sizeof description - written, "%s", name);
    }
    bool by_kernel = choose_kernel(timed, seconds, least);
    try_way(timed, seconds, 0);
    return by_kernel ? "kernel" : description + 1;
}
