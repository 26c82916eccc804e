// Both ranks know the length and direction of each message, so each works out for itself which slot
// a piece is in. A slot's stamp says who wrote it, and how many pieces that rank had sent.

#include "slots.h"

#include <string.h>

#include "kernel.h"
#include "way.h"
#include "world.h"

#ifdef __SSE2__
#define PAUSE() __builtin_ia32_pause()
#define STOP_GUESSING() __builtin_ia32_lfence()
#else
#define PAUSE() atomic_signal_fence(memory_order_seq_cst)
#define STOP_GUESSING() atomic_thread_fence(memory_order_seq_cst)
#endif

// A lane is a set of slots for each power of two. A ring has a lane for each sender. Messages that
// go one way at a time shuttle in one lane, and exchanges swap the slots of two.
enum { RING_LANE = 0, SHUTTLE_LANE = 2, SWAPPED_LANE = 3, LANES = 5 };
enum { LEAST_ORDER = 6, ORDERS = 12, JOINED_ORDERS = 5, FEWEST_SLOTS = 4, MOST_SLOTS = 256 };
enum { STAMPS = 4 * MOST_SLOTS };
enum { STAMP = sizeof(long), FIRST_LINE = LINE - STAMP, PIECES_AHEAD = 2 };

_Static_assert(1 << (LEAST_ORDER + ORDERS - 1) == LONGEST_PIECE, "each piece has an order");

static struct {
    char payloads[LANES][ORDERS][PAIR_ROOM];
    // Each sender's stamps for the payloads, which it takes in turn.
    char stamps[2][STAMPS][LINE];
    // Short slots, whose payload starts in the line of their stamp.
    char joined[LANES][JOINED_ORDERS][MOST_SLOTS * KIB];
    struct {
        _Alignas(2 * LINE) atomic_long pieces;
    } read_by[2];
} *shared;

// The slots that a message uses.
typedef struct {
    bool is_joined;
    int order;
    size_t last_index;
} Shape;

typedef struct {
    atomic_long *stamp;
    char *payload;
    // The number of the piece that this rank wrote there, unless it has since read another.
    long *written;
} Slot;

static long sent, received;
static size_t next_in_ring[2][2][ORDERS];
static bool is_swapped[2][ORDERS][MOST_SLOTS];

void share_slots(void) {
    shared = share_huge(sizeof *shared);
}

static Shape shape_for(size_t length) {
    bool is_joined = length <= FIRST_LINE || (way.route == RING && length + STAMP <= KIB);
    size_t size = is_joined ? length + STAMP : lesser(length, way.piece);
    int bits = 64 - __builtin_clzll((size - 1) | (LINE - 1));
    size_t slots = lesser((size_t)way.room >> bits, MOST_SLOTS);
    return (Shape){is_joined, bits - LEAST_ORDER, (slots - 1) | (FEWEST_SLOTS - 1)};
}

static Slot slot_at(Shape shape, int sender, int lane, size_t number) {
    static long written[2][LANES][ORDERS][MOST_SLOTS];
    size_t index = number & shape.last_index, offset = index << (shape.order + LEAST_ORDER);
    long *note = &written[shape.is_joined][lane][shape.order][index];
    if (shape.is_joined) {
        char *start = &shared->joined[lane][shape.order][offset];
        return (Slot){(atomic_long *)start, start + STAMP, note};
    }
    char *stamp = shared->stamps[sender][(sender == rank ? sent : received) % STAMPS];
    return (Slot){(atomic_long *)stamp, &shared->payloads[lane][shape.order][offset], note};
}

static size_t *ring_position(Shape shape, int sender) {
    return &next_in_ring[sender][shape.is_joined][shape.order];
}

// The slot for a piece of a message. In an exchange, a rank writes where it last read that piece.
static Slot take_slot(Shape shape, int sender, size_t piece, bool both_ways) {
    if (way.route == RING) {
        return slot_at(shape, sender, RING_LANE + sender, (*ring_position(shape, sender))++);
    }
    if (!both_ways) {
        return slot_at(shape, sender, SHUTTLE_LANE, piece);
    }
    bool *swapped = &is_swapped[shape.is_joined][shape.order][piece & shape.last_index];
    int lane = SWAPPED_LANE + (sender ^ *swapped);
    *swapped ^= sender != rank;
    return slot_at(shape, sender, lane, piece);
}

static void write_piece(Shape shape, Slot slot, const char *from, size_t length) {
    static long read_by_peer;
    while (read_by_peer < *slot.written || read_by_peer <= sent - STAMPS / 2) {
        read_by_peer = shared->read_by[1 - rank].pieces;
    }
    if (shape.is_joined && length > FIRST_LINE) {
        // The polled line is written last, so that the reader takes it only once.
        copy(slot.payload + FIRST_LINE, from + FIRST_LINE, length - FIRST_LINE);
        memcpy(slot.payload, from, FIRST_LINE);
    } else {
        hand_over(slot.payload, from, length);
    }
    *slot.written = ++sent;
    atomic_store_explicit(slot.stamp, 2 * sent + rank, memory_order_release);
}

static bool holds_next_piece(Slot slot) {
    return atomic_load_explicit(slot.stamp, memory_order_acquire) == 2 * (received + 1) + 1 - rank;
}

static void await_piece(Slot slot) {
    while (!holds_next_piece(slot)) {
        for (int pause = 0; pause < way.pauses; pause++) {
            PAUSE();
        }
    }
    if (way.fences) {
        STOP_GUESSING();
    }
}

static void read_piece(Slot slot, const Transfer *side, size_t at, size_t length) {
    await_piece(slot);
    if (side->add != NULL) {
        side->add(side->to + at, side->addend + at, slot.payload, length);
    } else {
        copy(side->to + at, slot.payload, length);
    }
    *slot.written = 0;
    atomic_store_explicit(&shared->read_by[rank].pieces, ++received, memory_order_release);
}

static void send_piece(const Transfer *side, Shape shape, size_t piece, size_t length) {
    size_t at = piece * way.piece;
    if (side->from != NULL) {
        Slot slot = take_slot(shape, rank, piece, side->to != NULL);
        write_piece(shape, slot, side->from + at, length);
    }
    if (side->own_to != NULL && !way.own_last) {
        copy(side->own_to + at, side->own_from + at, length);
    }
}

static void receive_piece(const Transfer *side, Shape shape, size_t piece, size_t length) {
    if (side->to != NULL) {
        Slot slot = take_slot(shape, 1 - rank, piece, side->from != NULL);
        read_piece(slot, side, piece * way.piece, length);
    }
}

__attribute__((noinline, flatten)) static void in_pieces(Transfer side) {
    Shape shape = shape_for(side.length);
    size_t last = (side.length - 1) / way.piece, rest = side.length - last * way.piece;
    for (size_t step = 0; step <= last + PIECES_AHEAD; step++) {
        if (step <= last) {
            send_piece(&side, shape, step, step == last ? rest : (size_t)way.piece);
        }
        if (step >= PIECES_AHEAD) {
            size_t piece = step - PIECES_AHEAD;
            receive_piece(&side, shape, piece, piece == last ? rest : (size_t)way.piece);
        }
    }
}

void through_slots(const Transfer *side) {
    if (side->length > KIB && side->length > (size_t)way.piece) {
        in_pieces(*side);
    } else {
        Shape shape = shape_for(side->length);
        send_piece(side, shape, 0, side->length);
        receive_piece(side, shape, 0, side->length);
    }
    if (side->own_to != NULL && way.own_last) {
        copy(side->own_to, side->own_from, side->length);
    }
}

bool has_arrived(size_t length) {
    Shape shape = shape_for(length);
    int other = 1 - rank;
    if (way.route == RING) {
        size_t position = *ring_position(shape, other);
        return holds_next_piece(slot_at(shape, other, RING_LANE + other, position));
    }
    return holds_next_piece(slot_at(shape, other, SHUTTLE_LANE, 0));
}
