// Threads that send, wait and make handles at once, and one that wakes another.
//
// ranks: 1 2

#include "ring.h"

#include <pthread.h>
#include <time.h>

enum { THREADS = 4, ROUNDS = 60, LARGE = 20000 };

static void *exchange(void *argument) {
    int tag = *(const int *)argument, is_main;
    int *sent = pattern(LARGE, me() + tag), *received = allocate(LARGE, sizeof(int));
    MPI_Is_thread_main(&is_main);
    CHECK(!is_main);
    for (int round = 0; round < ROUNDS; round++) {
        int count = round % 10 == 0 ? LARGE : round;
        MPI_Request requests[2];
        MPI_Message message;
        MPI_Status status;
        MPI_Ssend_init(sent, count, MPI_INT, next(), tag, WORLD, &requests[0]);
        MPI_Start(&requests[0]);
        if (round % 2 == 0) {
            MPI_Mprobe(MPI_ANY_SOURCE, tag, WORLD, &message, &status);
            MPI_Imrecv(received, count, MPI_INT, &message, &requests[1]);
        } else {
            MPI_Irecv(received, count, MPI_INT, previous(), tag, WORLD, &requests[1]);
        }
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Request_free(&requests[0]);
        check_pattern(received, count, previous() + tag);
    }
    free(sent);
    free(received);
    MPI_Send(&tag, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
    return NULL;
}

static void *cancel_soon(void *request) {
    nanosleep(&(struct timespec){.tv_nsec = 20 * 1000 * 1000}, NULL);
    MPI_Cancel(request);
    return NULL;
}

static void cancel_a_persistent_receive_under_its_wait(void) {
    int unsent, cancelled;
    pthread_t canceller;
    MPI_Request request;
    MPI_Status status;
    MPI_Recv_init(&unsent, 1, MPI_INT, 0, 1, MPI_COMM_SELF, &request);
    MPI_Start(&request);
    CHECK_EQ(pthread_create(&canceller, NULL, cancel_soon, &request), 0);
    MPI_Wait(&request, &status);
    pthread_join(canceller, NULL);
    MPI_Test_cancelled(&status, &cancelled);
    CHECK(cancelled);
    MPI_Request_free(&request);
}

int main(void) {
    int provided, queried, is_main, tags[THREADS], finished = 0;
    pthread_t threads[THREADS];
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    MPI_Query_thread(&queried);
    MPI_Is_thread_main(&is_main);
    CHECK(provided == MPI_THREAD_MULTIPLE && queried == provided && is_main);

    for (int i = 0; i < THREADS; i++) {
        tags[i] = i;
        CHECK_EQ(pthread_create(&threads[i], NULL, exchange, &tags[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        int tag;
        MPI_Recv(&tag, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
        pthread_join(threads[tag], NULL);
        finished |= 1 << tag;
    }
    CHECK_EQ(finished, (1 << THREADS) - 1);
    cancel_a_persistent_receive_under_its_wait();
    MPI_Finalize();
}
