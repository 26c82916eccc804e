// How far apart the CPUs of two processes are.
//
// The host of a virtual machine moves its CPUs about, and the time that a cache line takes between
// two of them can change fivefold. Figures can be compared only if they had about the same distance.

#ifndef DISTANCE_H
#define DISTANCE_H

#include <stdbool.h>

// The microseconds that a cache line takes one way just now. Both processes call it, and get the
// same answer. It is zero if the job has more or fewer than two.
double distance_now(void);

static inline bool is_same_distance(double one, double other) {
    return one <= 2 * other && other <= 2 * one;
}

#endif
