// One-sided operations between two ranks, one to an epoch or flush.

#ifndef WINDOW_H
#define WINDOW_H

#include "world.h"

void share_windows(void);

// If this rank has a window in private memory, does what the other asks of it until `count` has
// reached `least`.
void serve_window_until(const Count *count, unsigned least);

#endif
