#define _GNU_SOURCE

#include "kernel.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "../measure.h"
#include "world.h"

// Linux has had it since 6.1, but the C library's headers may be older.
#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

// The numbers of the huge pages that have been asked for.
static uintptr_t asked[1024];

bool can_attach(void) {
    int theirs;
    struct iovec local = {&theirs, sizeof theirs}, remote = {&rank, sizeof rank};
    return process_vm_readv(process_of((rank + 1) % ranks), &local, 1, &remote, 1, 0) > 0;
}

void pull(int owner, void *to, const void *from, size_t length) {
    struct iovec local = {to, length}, remote = {(void *)from, length};
    ssize_t copied = process_vm_readv(process_of(owner), &local, 1, &remote, 1, 0);
    require(copied == (ssize_t)length, "cannot read from another rank");
}

void push(int owner, void *to, const void *from, size_t length) {
    struct iovec local = {(void *)from, length}, remote = {to, length};
    ssize_t copied = process_vm_writev(process_of(owner), &local, 1, &remote, 1, 0);
    require(copied == (ssize_t)length, "cannot write to another rank");
}

void make_huge(const void *buffer, size_t length) {
    uintptr_t start = (uintptr_t)buffer;
    for (uintptr_t page = start / HUGE_PAGE; page * HUGE_PAGE < start + length; page++) {
        if (asked[page % LENGTH(asked)] != page) {
            asked[page % LENGTH(asked)] = page;
            madvise((void *)(page * HUGE_PAGE), HUGE_PAGE, MADV_COLLAPSE);
        }
    }
}

void forget_huge_pages(void) {
    memset(asked, 0, sizeof asked);
}

void *share_huge(size_t length) {
    char *memory = share(length);
    // The kernel collapses only what has some page in it.
    for (size_t at = 0; at < length; at += HUGE_PAGE) {
        memory[at] = 0;
    }
    make_huge(memory, length);
    return memory;
}
