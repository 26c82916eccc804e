// An allocated window is shared, so a flush is a copy or a sum, and a fence. A created window is
// private, so the origin asks the target, which is polling. In an epoch that the target takes part
// in, the request travels with the message that ends the epoch.

#include "window.h"

#include <string.h>

#include "kernel.h"
#include "mpi.h"
#include "pair.h"
#include "slots.h"
#include "way.h"

enum { LARGEST_WINDOW = HUGE_PAGE };

typedef struct {
    FloorAccess which;
    unsigned length;
    // The data, if it is one word. Longer data follows as a message.
    long word;
} Request;

static char *shared_windows;

// This rank's window, and the other's if it is within reach.
static char *exposed, *reachable;

// The operation that waits for its epoch to close.
static struct {
    FloorAccess which;
    char *local;
    size_t length;
    long *fetched;
} pending;

void share_windows(void) {
    shared_windows = share_huge(2 * LARGEST_WINDOW);
}

void floor_create_window(void *memory) {
    exposed = memory;
    reachable = NULL;
}

void *floor_allocate_window(size_t length) {
    require(length <= LARGEST_WINDOW, "the window is too large");
    exposed = shared_windows + rank * LARGEST_WINDOW;
    reachable = shared_windows + (1 - rank) * LARGEST_WINDOW;
    return exposed;
}

void floor_access(FloorAccess which, void *local, size_t length, long *fetched) {
    note_block(length, reachable == NULL);
    pending.which = which;
    pending.local = local;
    pending.length = length;
    pending.fetched = fetched;
}

// Returns the word that an atomic operation found.
static long apply(FloorAccess which, char *window, char *local, size_t length) {
    long found = 0;
    switch (which) {
    case FLOOR_PUT:
        copy(window, local, length);
        break;
    case FLOOR_GET:
        copy(local, window, length);
        break;
    case FLOOR_ACCUMULATE:
        add_longs(window, window, local, length);
        break;
    case FLOOR_FETCH_AND_ADD:
        return atomic_fetch_add((atomic_long *)window, *(long *)local);
    case FLOOR_SWAP_IF_ZERO:
        atomic_compare_exchange_strong((atomic_long *)window, &found, *(long *)local);
        break;
    case FLOOR_NOTHING:
        break;
    }
    return found;
}

static Request take_request(void) {
    Request request = {pending.which, pending.which == FLOOR_NOTHING ? 0 : pending.length, 0};
    if (request.length == sizeof request.word) {
        memcpy(&request.word, pending.local, sizeof request.word);
    }
    pending.which = FLOOR_NOTHING;
    return request;
}

static bool is_long(Request request) {
    return request.length > sizeof request.word;
}

// A long get is answered by its data.
static bool needs_answer(Request request) {
    return request.which != FLOOR_GET || !is_long(request);
}

static void move_long_data(Request request) {
    if (is_long(request)) {
        request.which == FLOOR_GET ? floor_receive(pending.local, request.length)
                                   : floor_send(pending.local, request.length);
    }
}

// The target's side of a request. Returns the word to answer with.
static long serve(Request request) {
    if (!is_long(request)) {
        long found = apply(request.which, exposed, (char *)&request.word, request.length);
        return request.which == FLOOR_GET ? request.word : found;
    }
    if (request.which == FLOOR_GET) {
        floor_send(exposed, request.length);
    } else {
        Adder *add = request.which == FLOOR_ACCUMULATE ? add_longs : NULL;
        Transfer side = {.length = request.length, .to = exposed, .add = add, .addend = exposed};
        transfer(&side);
    }
    return 0;
}

void serve_window_until(const Count *count, unsigned least) {
    while (exposed != NULL && reachable == NULL && !has_reached(count, least)) {
        // What was sent after the count was reached is for whatever this rank does next.
        if (has_arrived(sizeof(Request)) && !has_reached(count, least)) {
            Request request;
            floor_receive(&request, sizeof request);
            long answer = serve(request);
            if (needs_answer(request)) {
                floor_send(&answer, sizeof answer);
            }
        }
    }
}

static long ask_target(void) {
    Request request = take_request();
    long answer = 0;
    floor_send(&request, sizeof request);
    move_long_data(request);
    if (needs_answer(request)) {
        floor_receive(&answer, sizeof answer);
    }
    if (request.which == FLOOR_GET && !is_long(request)) {
        memcpy(pending.local, &answer, sizeof answer);
    }
    return answer;
}

void floor_flush(void) {
    if (pending.which == FLOOR_NOTHING) {
        return;
    }
    long found = reachable == NULL ? ask_target()
                                   : apply(pending.which, reachable, pending.local, pending.length);
    pending.which = FLOOR_NOTHING;
    if (pending.fetched != NULL) {
        *pending.fetched = found;
    } else {
        // An atomic operation is a fence already. For the rest, one stands for a lock's cost too.
        atomic_thread_fence(memory_order_seq_cst);
    }
}

void floor_fence(void) {
    Request own = take_request(), theirs;
    floor_exchange(&own, &theirs, sizeof own);
    move_long_data(own);
    serve(theirs);
}

void floor_complete(void) {
    Request request = take_request();
    floor_send(&request, sizeof request);
    move_long_data(request);
}

void floor_await_completion(void) {
    Request request;
    floor_receive(&request, sizeof request);
    serve(request);
}
