// Messages between two ranks through shared memory, in pieces, so that both copy at once.

#ifndef SLOTS_H
#define SLOTS_H

#include <stdbool.h>

#include "pair.h"

void share_slots(void);

void through_slots(const Transfer *side);

// Whether the next message, which goes one way and has this length, has begun to arrive.
bool has_arrived(size_t length);

#endif
