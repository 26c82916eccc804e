// The floor's processes: where they run, what they share and how they wait for each other.

#ifndef WORLD_H
#define WORLD_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

enum { MOST_PROCESSES = 64, CPUS = 2 };

// A count that only grows, and may wrap.
typedef atomic_uint Count;

// What the job may use, besides shared memory.
extern bool uses_tcp, may_attach;

// Zeroed memory at the same address in every process. It must be asked for before they are started.
void *share(size_t length);

// Forks the other ranks, and sets `rank`.
void start_processes(void);

// Whether the other ranks ended well. Only the first waits to find out.
bool end_processes(void);

pid_t process_of(int owner);

// Which of the two CPUs the way gives to a rank.
int cpu_of(int owner);

// Moves this process to its CPU.
void take_cpu(void);

static inline bool has_reached(const Count *count, unsigned least) {
    return (int)(atomic_load_explicit(count, memory_order_acquire) - least) >= 0;
}

// Spins until a shared count has reached `least`, but yields to any rank that could use the CPU.
void await(const Count *count, unsigned least);

#endif
