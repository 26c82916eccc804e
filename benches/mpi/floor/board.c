#define _GNU_SOURCE

#include "board.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "copy.h"
#include "kernel.h"
#include "way.h"
#include "world.h"

enum { HEADS = 1024, LARGEST_SHEET = MOST_PROCESSES * MOST_PROCESSES * (SHORTEST_PIECE + LINE) };

_Static_assert(2 * LARGEST_SHEET >= BOARD_ROOM, "the sheets of any way fit");

// A short sheet lies in the line that its readers poll.
typedef struct {
    _Alignas(LINE) Count arrived;
    atomic_uint sleepers;
    char sheet[LINE - 2 * sizeof(Count)];
} Head;

static struct {
    char sheets[2 * LARGEST_SHEET];
    Head heads[HEADS];
    struct {
        _Alignas(2 * LINE) Count sheets;
    } closed_by[MOST_PROCESSES];
    struct {
        _Alignas(2 * LINE) atomic_flag lock;
        // The latest sheet at each head on which a sum was begun.
        unsigned begun[HEADS];
    } sums[CPUS];
} *board;

// The number of the open sheet, and of one that every rank is known to have closed.
static unsigned number, closed_by_all;
static Head *head;

// What the open sheet's count of arrivals started from.
static unsigned arrived_before;

void share_board(void) {
    board = share_huge(sizeof *board);
}

static void await_closing(unsigned sheet) {
    if ((int)(closed_by_all - sheet) >= 0) {
        return;
    }
    unsigned most_behind = 0;
    for (int other = 0; other < ranks; other++) {
        await(&board->closed_by[other].sheets, sheet);
        unsigned closed = board->closed_by[other].sheets;
        if ((int)(number - closed) > (int)most_behind) {
            most_behind = number - closed;
        }
    }
    closed_by_all = number - most_behind;
}

// Waits until the place for the open sheet is free. Sheets of one length take places in turn.
static char *find_place(size_t length, bool all_wait) {
    static size_t stride, places, place;
    size_t fitting = lesser(way.room / length, HEADS);
    size_t wanted = all_wait || fitting < 2 ? 2 : fitting;
    if (stride != length || places != wanted) {
        await_closing(number - 1);
        stride = length;
        places = wanted;
        place = 0;
    }
    await_closing(number - places);
    place = place + 1 == places ? 0 : place + 1;
    return &board->sheets[place * stride];
}

char *open_sheet(size_t length, int arrivals, bool all_wait) {
    static unsigned expected[HEADS];
    number++;
    head = &board->heads[number % HEADS];
    arrived_before = expected[number % HEADS];
    expected[number % HEADS] += arrivals;
    if (length > sizeof head->sheet) {
        return find_place((length + LINE - 1) / LINE * LINE, all_wait);
    }
    await_closing(number - HEADS);
    return head->sheet;
}

// A sleeper is woken only by the count that it waits for, or by one with the same low bits.
static void futex(int operation, unsigned value, unsigned count) {
    syscall(SYS_futex, &head->arrived, operation, value, NULL, NULL, 1U << count % 32);
}

void arrive(void) {
    unsigned count = ++head->arrived;
    if (head->sleepers > 0) {
        futex(FUTEX_WAKE_BITSET, INT_MAX, count);
    }
}

void await_arrivals(int arrivals) {
    unsigned least = arrived_before + arrivals;
    if (way.sleeps && !has_reached(&head->arrived, least)) {
        head->sleepers++;
        for (unsigned seen; (int)((seen = head->arrived) - least) < 0;) {
            futex(FUTEX_WAIT_BITSET, seen, least);
        }
        head->sleepers--;
    }
    await(&head->arrived, least);
    if (arrivals == ranks) {
        closed_by_all = number - 1;
    }
}

void close_sheet(void) {
    atomic_store_explicit(&board->closed_by[rank].sheets, number, memory_order_release);
}

bool lock_sum(void) {
    while (atomic_flag_test_and_set(&board->sums[cpu_of(rank)].lock)) {
        sched_yield();
    }
    unsigned *begun = &board->sums[cpu_of(rank)].begun[number % HEADS];
    bool is_first = *begun != number;
    *begun = number;
    return is_first;
}

void unlock_sum(void) {
    atomic_flag_clear_explicit(&board->sums[cpu_of(rank)].lock, memory_order_release);
}
