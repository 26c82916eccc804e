// Copies by the kernel between the private memories of two ranks.

#ifndef KERNEL_H
#define KERNEL_H

#include <stdbool.h>
#include <stddef.h>

enum { HUGE_PAGE = 2 << 20 };

// Whether this rank may read the next one's memory.
bool can_attach(void);

void pull(int owner, void *to, const void *from, size_t length);
void push(int owner, void *to, const void *from, size_t length);

// Asks for huge pages under a buffer, since the kernel pins each as one. Like a library, it gets
// them only where the whole 2 MiB is mapped. It asks once for each, until it is told to forget.
void make_huge(const void *buffer, size_t length);
void forget_huge_pages(void);

// Shared memory on huge pages, if the kernel gives them. See `share`.
void *share_huge(size_t length);

#endif
