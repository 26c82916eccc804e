// One thread frees the handles of a call that another thread is blocked in.
//
// ranks: 1 2

#include "ring.h"

#include <malloc.h>
#include <pthread.h>
#include <stdbool.h>
#include <time.h>

enum { GREETING, ANSWER, SLOTS = 8, CHURN = 5000 };

typedef struct {
    MPI_Comm comm;
    MPI_Datatype every_other;
    int slots[2 * SLOTS], code;
    MPI_Status status;
} Call;

// Its greeting shows that it has begun.
static void *greet_and_wait(void *argument) {
    Call *call = argument;
    call->code = MPI_Sendrecv(NULL, 0, MPI_INT, me(), GREETING, call->slots, 1, call->every_other,
                              me(), ANSWER, call->comm, &call->status);
    return NULL;
}

// Makes and frees objects, which take the memory of any that were freed too early.
static void churn(int rounds) {
    for (int i = 0; i < rounds; i++) {
        MPI_Comm comm;
        MPI_Datatype type;
        MPI_Comm_dup(MPI_COMM_SELF, &comm);
        MPI_Type_vector(3, 1, 5, MPI_CHAR, &type);
        MPI_Type_commit(&type);
        MPI_Type_free(&type);
        MPI_Comm_free(&comm);
    }
}

// The call ends as it would have, and keeps nothing that was made after it began.
static void free_under_a_call(int answered, int expected_class) {
    Call call = {0};
    MPI_Request answer;
    pthread_t thread;
    int *values = pattern(answered, me());
    MPI_Comm_dup(WORLD, &call.comm);
    MPI_Comm_set_errhandler(call.comm, MPI_ERRORS_RETURN);
    MPI_Type_vector(SLOTS, 1, 2, MPI_INT, &call.every_other);
    MPI_Type_commit(&call.every_other);
    MPI_Comm comm = call.comm;
    MPI_Datatype type = call.every_other;
    MPI_Send_init(values, answered, MPI_INT, me(), ANSWER, comm, &answer);

    CHECK_EQ(pthread_create(&thread, NULL, greet_and_wait, &call), 0);
    MPI_Recv(NULL, 0, MPI_INT, me(), GREETING, comm, MPI_STATUS_IGNORE);
    MPI_Type_free(&type);
    MPI_Comm_free(&comm);
    churn(CHURN / 10);
    size_t before = mallinfo2().uordblks;
    churn(CHURN);
    CHECK(mallinfo2().uordblks < before + 8 * CHURN);

    MPI_Start(&answer);
    MPI_Wait(&answer, MPI_STATUS_IGNORE);
    MPI_Request_free(&answer);
    pthread_join(thread, NULL);
    CHECK_CLASS(call.code, expected_class);
    CHECK_EQ(call.status.MPI_TAG, ANSWER);
    for (int i = 0; i < SLOTS; i++) {
        CHECK_EQ(call.slots[2 * i], values[i]);
        CHECK_EQ(call.slots[2 * i + 1], 0);
    }
    free(values);
}

static void *probe(void *argument) {
    Call *call = argument;
    call->code = MPI_Probe(me(), ANSWER, call->comm, &call->status);
    return NULL;
}

static pthread_barrier_t meeting;

// Waits while the main thread frees some handles and makes the communicator.
static void *probe_later(void *call) {
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    return probe(call);
}

static int probe_on_deletion(MPI_Comm comm, int keyval, void *call, void *state) {
    (void)comm, (void)keyval, (void)state;
    probe_later(call);
    return MPI_SUCCESS;
}

// The communicator is newer than the call that the probe is nested in.
static void *probe_from_a_callback(void *call) {
    int keyval;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, probe_on_deletion, &keyval, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, keyval, call);
    MPI_Comm_delete_attr(MPI_COMM_SELF, keyval);
    MPI_Comm_free_keyval(&keyval);
    return NULL;
}

// Nothing shows that a probe has begun, so one that finds its handle freed is made again.
static bool free_under_a_probe(void *(*prober)(void *)) {
    Call call = {0};
    MPI_Request answer;
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, prober, &call), 0);
    pthread_barrier_wait(&meeting);
    churn(1);
    MPI_Comm_dup(WORLD, &call.comm);
    MPI_Comm comm = call.comm;
    MPI_Send_init(NULL, 0, MPI_INT, me(), ANSWER, comm, &answer);
    pthread_barrier_wait(&meeting);
    nanosleep(&(struct timespec){.tv_nsec = 20 * 1000 * 1000}, NULL);
    MPI_Comm_free(&comm);
    churn(1);
    MPI_Start(&answer);
    MPI_Wait(&answer, MPI_STATUS_IGNORE);
    MPI_Request_free(&answer);
    pthread_join(thread, NULL);
    if (call.code != MPI_SUCCESS) {
        CHECK_CLASS(call.code, MPI_ERR_COMM);
        return false;
    }
    CHECK_EQ(call.status.MPI_TAG, ANSWER);
    return true;
}

int main(void) {
    int provided;
    mallopt(M_PERTURB, 0x55);
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    free_under_a_call(SLOTS, MPI_SUCCESS);
    free_under_a_call(SLOTS + 1, MPI_ERR_TRUNCATE);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    pthread_barrier_init(&meeting, NULL, 2);
    while (!free_under_a_probe(probe_later)) {
    }
    while (!free_under_a_probe(probe_from_a_callback)) {
    }
    MPI_Finalize();
    return 0;
}
