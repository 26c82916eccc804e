#define _GNU_SOURCE

#include "world.h"

#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernel.h"
#include "way.h"

typedef struct {
    // What it is waiting for, if anything.
    _Alignas(2 * LINE) const Count *_Atomic awaited;
    atomic_uint least;
    _Alignas(2 * LINE) pid_t id;
} Process;

bool uses_tcp, may_attach;

static Process *processes;
static int cpus[CPUS];

void *share(size_t length) {
    int access = PROT_READ | PROT_WRITE, flags = MAP_ANONYMOUS | MAP_NORESERVE;
    char *space = mmap(NULL, length + HUGE_PAGE, PROT_NONE, flags | MAP_PRIVATE, -1, 0);
    require(space != MAP_FAILED, "out of address space");
    char *aligned = space + -(uintptr_t)space % HUGE_PAGE;
    void *memory = mmap(aligned, length, access, flags | MAP_SHARED | MAP_FIXED, -1, 0);
    require(memory != MAP_FAILED, "cannot map shared memory");
    return memory;
}

static void find_cpus(void) {
    cpu_set_t allowed;
    require(sched_getaffinity(0, sizeof allowed, &allowed) == 0, "cannot read the affinity");
    require(CPU_COUNT(&allowed) >= CPUS, "this needs two CPUs");
    for (int cpu = 0, found = 0; found < CPUS; cpu++) {
        if (CPU_ISSET(cpu, &allowed)) {
            cpus[found++] = cpu;
        }
    }
}

void start_processes(void) {
    find_cpus();
    processes = share(ranks * sizeof(Process));
    pid_t first = getpid();
    for (int next = 1; next < ranks && rank == 0; next++) {
        pid_t child = fork();
        require(child >= 0, "cannot fork");
        if (child == 0) {
            rank = next;
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            require(getppid() == first, "the first rank has gone");
        }
    }
    // Under Yama, this lets the first rank and its children attach.
    prctl(PR_SET_PTRACER, first);
    processes[rank].id = getpid();
    take_cpu();
}

bool end_processes(void) {
    bool all_well = true;
    for (int status; rank == 0 && wait(&status) > 0;) {
        all_well &= status == 0;
    }
    return all_well;
}

pid_t process_of(int owner) {
    return processes[owner].id;
}

int cpu_of(int owner) {
    return way.in_halves ? CPUS * owner >= ranks : owner % CPUS;
}

void take_cpu(void) {
    cpu_set_t own;
    CPU_ZERO(&own);
    CPU_SET(cpus[cpu_of(rank)], &own);
    require(sched_setaffinity(0, sizeof own, &own) == 0, "cannot set the affinity");
}

static bool is_cpu_wanted(void) {
    for (int other = 0; other < ranks; other++) {
        if (other != rank && cpu_of(other) == cpu_of(rank)) {
            const Count *awaited = processes[other].awaited;
            if (awaited == NULL || has_reached(awaited, processes[other].least)) {
                return true;
            }
        }
    }
    return false;
}

void await(const Count *count, unsigned least) {
    if (has_reached(count, least)) {
        return;
    }
    Process *own = &processes[rank];
    atomic_store_explicit(&own->least, least, memory_order_relaxed);
    atomic_store_explicit(&own->awaited, count, memory_order_release);
    while (!has_reached(count, least)) {
        if (is_cpu_wanted()) {
            sched_yield();
        }
    }
    atomic_store_explicit(&own->awaited, NULL, memory_order_relaxed);
}
