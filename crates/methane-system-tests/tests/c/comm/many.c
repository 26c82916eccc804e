// Far more communicators than an id mask would hold, freed in any order, and made by threads.
//
// ranks: 2

#include <pthread.h>

#include "members.h"

enum { PRIVATE = 2000, ALIVE = 70000, THREADS = 3, ROUNDS = 40 };

static void use_and_free(MPI_Comm *comm) {
    CHECK_COMM(*comm, 0, 1);
    MPI_Comm_free(comm);
}

static void holes_in_different_places(MPI_Comm *comms) {
    int me = rank_in(MPI_COMM_WORLD);
    for (int i = 0; i < PRIVATE; i++) {
        CHECK_OK(MPI_Comm_dup(MPI_COMM_SELF, &comms[i]));
    }
    for (int i = me; i < PRIVATE; i += 2) {
        MPI_Comm_free(&comms[i]);
    }
    for (int i = PRIVATE; i < ALIVE; i++) {
        CHECK_OK(MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]));
    }
    use_and_free(&comms[ALIVE - 1]);
    for (int i = 0; i < ALIVE; i++) {
        if (comms[i] != MPI_COMM_NULL) {
            CHECK_OK(MPI_Comm_free(&comms[i]));
        }
    }
}

typedef struct {
    pthread_t thread;
    MPI_Comm own;
    int tag;
} Worker;

static void *create_repeatedly(void *argument) {
    Worker *worker = argument;
    MPI_Group everyone = group_of(MPI_COMM_WORLD);
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Comm made;
        CHECK_OK(MPI_Comm_split(worker->own, 0, 0, &made));
        use_and_free(&made);
        CHECK_OK(MPI_Comm_create_group(MPI_COMM_WORLD, everyone, worker->tag, &made));
        int highest;
        MPI_Allreduce(&worker->tag, &highest, 1, MPI_INT, MPI_MAX, made);
        CHECK_EQ(highest, worker->tag);
        MPI_Comm_free(&made);
    }
    MPI_Group_free(&everyone);
    MPI_Comm_free(&worker->own);
    return NULL;
}

int main(void) {
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm *comms = allocate(ALIVE, sizeof(MPI_Comm));
    holes_in_different_places(comms);
    free(comms);

    Worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i].tag = i;
        MPI_Comm_dup(MPI_COMM_WORLD, &workers[i].own);
        CHECK_EQ(pthread_create(&workers[i].thread, NULL, create_repeatedly, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(workers[i].thread, NULL);
    }
    return MPI_Finalize();
}
