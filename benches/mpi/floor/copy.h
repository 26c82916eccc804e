// Copies and sums, with the widest vectors that the processor has.

#ifndef COPY_H
#define COPY_H

#include <stddef.h>

static inline size_t lesser(size_t one, size_t other) {
    return one < other ? one : other;
}

void copy(void *to, const void *from, size_t length);

// The same, into shared memory that another CPU will read.
void hand_over(void *to, const void *from, size_t length);

// Adds two arrays of `length` bytes. The sum may replace either.
typedef void Adder(void *sum, const void *one, const void *other, size_t length);
Adder add_doubles, add_longs;

#endif
