// A board in shared memory, on which each step of a crowd's collective has a sheet. Every rank
// opens and closes every sheet, in the same order and with the same arguments.

#ifndef BOARD_H
#define BOARD_H

#include <stdbool.h>
#include <stddef.h>

// A piece is never cut shorter than this, even if the sheet then exceeds the way's room.
enum { SHORTEST_PIECE = 4096 };

void share_board(void);

// Takes the next sheet, at which `arrivals` ranks will arrive. If `all_wait` for all of them, then
// two sheets are enough. Otherwise ranks run ahead, as far as there is room.
char *open_sheet(size_t length, int arrivals, bool all_wait);

// Says that this rank has written its part.
void arrive(void);

void await_arrivals(int arrivals);

// Says that this rank has read all that it needs.
void close_sheet(void);

// Gives this rank sole use of its CPU's sum on the open sheet. Returns whether it is the first.
bool lock_sum(void);
void unlock_sum(void);

#endif
