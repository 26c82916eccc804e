// Jobs that can never finish. The argument names one.

#include "check.h"

#include <pthread.h>
#include <signal.h>

enum { LARGE = 1 << 20 };

static int me, ranks;
static char bytes[LARGE];

static void receive(int from, int tag, MPI_Comm comm) {
    int value;
    MPI_Recv(&value, 1, MPI_INT, from, tag, comm, MPI_STATUS_IGNORE);
}

static MPI_Comm named_duplicate(const char *name) {
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_name(comm, name);
    return comm;
}

static void both_receive(void) { receive(1 - me, 7, MPI_COMM_WORLD); }

static void both_send(void) { MPI_Send(bytes, LARGE, MPI_BYTE, 1 - me, 0, MPI_COMM_WORLD); }

static void ring(void) { MPI_Ssend(&me, 1, MPI_INT, (me + 1) % ranks, 3, MPI_COMM_WORLD); }

static void after_traffic(void) {
    static char room[LARGE];
    for (int length = 1; length <= LARGE; length *= 4) {
        MPI_Sendrecv(bytes, length, MPI_BYTE, 1 - me, 0, room, length, MPI_BYTE, 1 - me, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    both_receive();
}

static void wrong_tag(void) {
    if (me == 0) {
        MPI_Send(&me, 1, MPI_INT, 1, 8, MPI_COMM_WORLD);
    } else {
        receive(0, 9, MPI_COMM_WORLD);
    }
}

static void wrong_communicator(void) {
    MPI_Comm halo = named_duplicate("halo");
    MPI_Send(&me, 1, MPI_INT, 1 - me, 0, halo);
    receive(1 - me, 0, MPI_COMM_WORLD);
}

static void nobody_sends(void) { receive(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD); }

static void probe(void) { MPI_Probe(me, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE); }

static void wait_for_all(void) {
    int values[2];
    MPI_Request requests[2];
    MPI_Status statuses[2];
    for (int tag = 0; tag < 2; tag++) {
        MPI_Irecv(&values[tag], 1, MPI_INT, 1 - me, tag, MPI_COMM_WORLD, &requests[tag]);
    }
    MPI_Send(&me, 1, MPI_INT, 1 - me, 0, MPI_COMM_WORLD);
    MPI_Waitall(2, requests, statuses);
}

static void skipped_barrier(void) {
    if (me != 2) {
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

static void different_collectives(void) {
    int sum;
    MPI_Barrier(MPI_COMM_WORLD);
    if (me == 3) {
        MPI_Barrier(MPI_COMM_WORLD);
    } else {
        MPI_Allreduce(&me, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
}

static void late_mismatch(void) {
    for (int i = 0; i < 200; i++) {
        MPI_Barrier(MPI_COMM_WORLD);
    }
    different_collectives();
}

static void different_roots(void) { MPI_Bcast(bytes, 1, MPI_BYTE, 1 - me, MPI_COMM_WORLD); }

static void crossed_communicators(void) {
    MPI_Comm comms[] = {named_duplicate("rows"), named_duplicate("columns")};
    MPI_Request request;
    MPI_Ibarrier(comms[me], &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void reversed_ranks(void) {
    MPI_Comm reversed;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -me, &reversed);
    receive(me, 0, reversed);
}

static void skipped_split(void) {
    MPI_Comm half;
    if (me == 0) {
        MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &half);
    }
}

// Rank 0 is in two groups, with rank 1 and with rank 2, and makes only the first communicator.
static void skipped_group(void) {
    MPI_Group world, pair;
    MPI_Comm comm;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 2, (int[]){0, me == 2 ? 2 : 1}, &pair);
    MPI_Comm_create_group(MPI_COMM_WORLD, pair, 0, &comm);
}

static void held_lock(void) {
    void *base;
    MPI_Win window;
    MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
    if (me == 0) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (me == 0) {
        receive(1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
        MPI_Put(bytes, 1, MPI_BYTE, 0, 0, 1, MPI_BYTE, window);
        MPI_Win_unlock(0, window);
    }
}

static void *receive_in_thread(void *unused) {
    receive(1 - me, 8, MPI_COMM_WORLD);
    return unused;
}

static void two_threads(void) {
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, receive_in_thread, NULL), 0);
    both_receive();
}

static void survivors(void) {
    if (me == 2) {
        raise(SIGKILL);
    }
    both_receive();
}

// This one opens no world, whose end would wait for the other rank.
static void exited_peer(void) {
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Group_rank(group, &me);
    MPI_Comm_create_from_group(group, "pair", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    if (me == 0) {
        receive(1, 0, comm);
    }
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
}

#define CASE(name) {#name, name}

static const struct {
    const char *name;
    void (*run)(void);
} cases[] = {
    CASE(both_receive),    CASE(both_send),
    CASE(ring),            CASE(after_traffic),
    CASE(wrong_tag),       CASE(wrong_communicator),
    CASE(nobody_sends),    CASE(probe),
    CASE(wait_for_all),    CASE(skipped_barrier),
    CASE(different_roots), CASE(different_collectives),
    CASE(reversed_ranks),  CASE(crossed_communicators),
    CASE(skipped_split),   CASE(held_lock),
    CASE(two_threads),     CASE(survivors),
    CASE(skipped_group),   CASE(late_mismatch),
};

int main(int argc, char **argv) {
    CHECK_EQ(argc, 2);
    if (strcmp(argv[1], "exited_peer") == 0) {
        exited_peer();
        return 0;
    }
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int i = 0; i < LENGTH(cases); i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run();
        }
    }
    return MPI_Finalize();
}
