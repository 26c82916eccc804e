// What passes between two ranks, by any route.

#ifndef PAIR_H
#define PAIR_H

#include "copy.h"

// One rank's side of a message, or of a message each way. The other rank's must mirror it.
typedef struct {
    size_t length;
    // What is sent, and where to receive. Either may be null.
    const char *from;
    char *to;
    // If there is an `add`, it joins `addend` to what is received.
    Adder *add;
    const char *addend;
    // A copy of the same length within this rank, if any, which is made along the way.
    const char *own_from;
    char *own_to;
    // Whether the receiver or the sender has other work, and so leaves a kernel's copy to its peer.
    enum { NEITHER_BUSY, SENDER_BUSY, RECEIVER_BUSY } busy;
} Transfer;

void transfer(const Transfer *side);

#endif
