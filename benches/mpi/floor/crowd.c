#include "crowd.h"

#include "board.h"
#include "copy.h"
#include "kernel.h"
#include "way.h"
#include "world.h"

// The same piece of every block of a call.
typedef struct {
    const char *from;
    char *to;
    int root;
    // The bytes in the piece, and from one block to the next in a buffer and on a sheet.
    size_t length, stride, pitch;
} Piece;

static void barrier(void) {
    open_sheet(0, ranks, true);
    arrive();
    await_arrivals(ranks);
    close_sheet();
}

static void write_for(int reader, char *to, const char *from, size_t length) {
    cpu_of(reader) == cpu_of(rank) ? copy(to, from, length) : hand_over(to, from, length);
}

// Writes the blocks that are meant for the other ranks.
static void write_blocks(Piece piece, char *row) {
    for (int other = 0; other < ranks; other++) {
        if (other != rank) {
            write_for(other, row + other * piece.pitch, piece.from + other * piece.stride,
                      piece.length);
        }
    }
}

// Takes a block from every rank, and its own from `own`.
static void read_blocks(Piece piece, const char *own, const char *first, size_t pitch,
                        int writers) {
    copy(piece.to + rank * piece.stride, own, piece.length);
    await_arrivals(writers);
    for (int other = 0; other < ranks; other++) {
        if (other != rank) {
            copy(piece.to + other * piece.stride, first + other * pitch, piece.length);
        }
    }
}

static void bcast(Piece piece) {
    char *sheet = open_sheet(piece.pitch, 1, false);
    if (rank == piece.root) {
        hand_over(sheet, piece.from, piece.length);
        arrive();
    } else {
        await_arrivals(1);
        copy(piece.to, sheet, piece.length);
    }
}

static void gather(Piece piece) {
    char *sheet = open_sheet(ranks * piece.pitch, ranks - 1, false);
    if (rank == piece.root) {
        read_blocks(piece, piece.from, sheet, piece.pitch, ranks - 1);
    } else {
        write_for(piece.root, sheet + rank * piece.pitch, piece.from, piece.length);
        arrive();
    }
}

static void scatter(Piece piece) {
    char *sheet = open_sheet(ranks * piece.pitch, 1, false);
    if (rank == piece.root) {
        write_blocks(piece, sheet);
        arrive();
        copy(piece.to, piece.from + rank * piece.stride, piece.length);
    } else {
        await_arrivals(1);
        copy(piece.to, sheet + rank * piece.pitch, piece.length);
    }
}

static void allgather(Piece piece) {
    char *sheet = open_sheet(ranks * piece.pitch, ranks, true);
    hand_over(sheet + rank * piece.pitch, piece.from, piece.length);
    arrive();
    read_blocks(piece, piece.from, sheet, piece.pitch, ranks);
}

static void alltoall(Piece piece) {
    size_t row = ranks * piece.pitch;
    char *sheet = open_sheet(ranks * row, ranks, true);
    write_blocks(piece, sheet + rank * row);
    arrive();
    read_blocks(piece, piece.from + rank * piece.stride, sheet + rank * piece.pitch, row, ranks);
}

// The ranks of each CPU add up their `blocks` as they come, so that no sum crosses between the
// caches until the end. The root, or every rank, then adds the two sums of one block.
static void sum(Piece piece, int blocks, bool all_read) {
    size_t row = blocks * piece.pitch;
    char *sheet = open_sheet(CPUS * row, ranks, all_read);
    bool is_first = lock_sum();
    for (int block = 0; block < blocks; block++) {
        char *total = sheet + cpu_of(rank) * row + block * piece.pitch;
        const char *own = piece.from + block * piece.stride;
        is_first ? copy(total, own, piece.length) : add_doubles(total, total, own, piece.length);
    }
    unlock_sum();
    arrive();
    if (all_read || rank == piece.root) {
        const char *total = sheet + rank % blocks * piece.pitch;
        await_arrivals(ranks);
        add_doubles(piece.to, total, total + row, piece.length);
    }
}

static void reduce(Piece piece) {
    sum(piece, 1, false);
}

static void allreduce(Piece piece) {
    sum(piece, 1, true);
}

static void reduce_scatter(Piece piece) {
    sum(piece, ranks, true);
}

// One running sum passes from each rank to the next.
static void run_sum(Piece piece, bool is_inclusive) {
    char *total = open_sheet(piece.pitch, ranks, false);
    await_arrivals(rank);
    if (rank == 0) {
        copy(total, piece.from, piece.length);
    } else {
        if (!is_inclusive) {
            copy(piece.to, total, piece.length);
        }
        add_doubles(total, total, piece.from, piece.length);
    }
    if (is_inclusive) {
        copy(piece.to, total, piece.length);
    }
    arrive();
}

static void scan(Piece piece) {
    run_sum(piece, true);
}

static void exscan(Piece piece) {
    run_sum(piece, false);
}

// Runs `step` on pieces so short that two sheets, of this many `blocks`, fit in the way's room.
static inline void in_pieces(void step(Piece), int blocks, Piece piece) {
    size_t longest = SHORTEST_PIECE;
    while (longest < lesser(piece.stride, way.piece) && 4 * longest * blocks <= (size_t)way.room) {
        longest *= 2;
    }
    // The last piece takes a few bytes more, so that they need no turn of their own.
    piece.pitch = lesser(piece.stride, longest + LINE);
    if (piece.pitch > LINE) {
        piece.pitch = (piece.pitch + LINE - 1) / LINE * LINE;
    }
    for (size_t left = piece.stride; left > 0; left -= piece.length) {
        piece.length = left <= piece.pitch ? left : longest;
        step(piece);
        close_sheet();
        piece.from += piece.length;
        piece.to += piece.length;
    }
}

// The root shows its buffer, and each of the others moves its own block to or from that.
static void rooted_by_kernel(Piece call, bool gathers) {
    char **shown = (char **)open_sheet(sizeof(char *), ranks, false);
    size_t own = rank * call.stride;
    if (rank == call.root) {
        *shown = gathers ? call.to : (char *)call.from;
        make_huge(*shown, ranks * call.stride);
        arrive();
        copy(call.to + (gathers ? own : 0), call.from + (gathers ? 0 : own), call.stride);
        await_arrivals(ranks);
    } else {
        await_arrivals(1);
        gathers ? push(call.root, *shown + own, call.from, call.stride)
                : pull(call.root, call.to, *shown + own, call.stride);
        arrive();
    }
    close_sheet();
}

// Every rank shows its buffer, and pulls the block at `offset` from all the others.
static void all_by_kernel(Piece call, size_t offset, size_t shown_length) {
    const char **shown = (const char **)open_sheet(ranks * sizeof(char *), ranks, true);
    make_huge(call.from, shown_length);
    shown[rank] = call.from;
    arrive();
    copy(call.to + rank * call.stride, call.from + offset, call.stride);
    await_arrivals(ranks);
    for (int step = 1; step < ranks; step++) {
        int other = (rank + step) % ranks;
        pull(other, call.to + other * call.stride, shown[other] + offset, call.stride);
    }
    close_sheet();
    barrier();
}

void among_crowd(FloorCollective which, const char *from, char *to, size_t length, int root) {
    Piece call = {.from = from, .to = to, .root = root, .stride = length};
    bool by_kernel = way.route == KERNEL;
    note_block(length, which == FLOOR_GATHER || which == FLOOR_SCATTER ||
                           which == FLOOR_ALLGATHER || which == FLOOR_ALLTOALL);
    switch (which) {
    case FLOOR_BARRIER:
        barrier();
        break;
    case FLOOR_BCAST:
        in_pieces(bcast, 1, call);
        break;
    case FLOOR_GATHER:
        by_kernel ? rooted_by_kernel(call, true) : in_pieces(gather, ranks, call);
        break;
    case FLOOR_SCATTER:
        by_kernel ? rooted_by_kernel(call, false) : in_pieces(scatter, ranks, call);
        break;
    case FLOOR_ALLGATHER:
        by_kernel ? all_by_kernel(call, 0, length) : in_pieces(allgather, ranks, call);
        break;
    case FLOOR_ALLTOALL:
        by_kernel ? all_by_kernel(call, rank * length, ranks * length)
                  : in_pieces(alltoall, ranks * ranks, call);
        break;
    case FLOOR_REDUCE:
        in_pieces(reduce, CPUS, call);
        break;
    case FLOOR_ALLREDUCE:
        in_pieces(allreduce, CPUS, call);
        break;
    case FLOOR_REDUCE_SCATTER:
        in_pieces(reduce_scatter, CPUS * ranks, call);
        break;
    case FLOOR_SCAN:
        in_pieces(scan, 1, call);
        break;
    case FLOOR_EXSCAN:
        in_pieces(exscan, 1, call);
        break;
    }
}
