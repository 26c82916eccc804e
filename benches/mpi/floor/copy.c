#include "copy.h"

#include <stdint.h>
#include <string.h>

#include "way.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

typedef double Doubles __attribute__((vector_size(LINE), aligned(1), may_alias));
typedef unsigned long Longs __attribute__((vector_size(LINE), aligned(1), may_alias));

static void copy_line(char *to, const char *from) {
    *(Longs *)to = *(const Longs *)from;
    // Keeps the compiler from turning a loop of these back into `memcpy`.
    __asm__ volatile("");
}

// Copies at least a line. All but the first and the last store are aligned.
static void copy_lines(char *to, const char *from, size_t length) {
    copy_line(to, from);
#pragma GCC unroll 4
    for (size_t at = LINE - (uintptr_t)to % LINE; at + LINE < length; at += LINE) {
        copy_line(to + at, from + at);
    }
    copy_line(to + length - LINE, from + length - LINE);
}

void copy(void *to, const void *from, size_t length) {
    if (length == sizeof(long)) {
        memcpy(to, from, sizeof(long));
    } else if (length < LINE || !way.by_vectors) {
        memcpy(to, from, length);
    } else {
        copy_lines(to, from, length);
    }
}

void hand_over(void *to, const void *from, size_t length) {
#ifdef __SSE2__
    if (way.streams && length >= SHORTEST_STREAMED && (uintptr_t)to % LINE == 0) {
        size_t whole = length - length % LINE;
#pragma GCC unroll 4
        for (size_t at = 0; at < whole / sizeof(__m128i); at++) {
            _mm_stream_si128((__m128i *)to + at, _mm_loadu_si128((const __m128i *)from + at));
        }
        memcpy((char *)to + whole, (const char *)from + whole, length - whole);
        _mm_sfence();
        return;
    }
#endif
    copy(to, from, length);
}

#define ADDER(name, Element, Vector)                                                \
    void name(void *sum, const void *one, const void *other, size_t length) {       \
        Element *to = sum;                                                          \
        const Element *a = one, *b = other;                                         \
        size_t at = 0, count = length / sizeof *to, step = LINE / sizeof *to;       \
        for (; at + step <= count; at += step) {                                    \
            *(Vector *)&to[at] = *(const Vector *)&a[at] + *(const Vector *)&b[at]; \
        }                                                                           \
        for (; at < count; at++) {                                                  \
            to[at] = a[at] + b[at];                                                 \
        }                                                                           \
    }

ADDER(add_doubles, double, Doubles)
ADDER(add_longs, unsigned long, Longs)
