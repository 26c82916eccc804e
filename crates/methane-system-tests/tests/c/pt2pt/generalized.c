// Generalized requests: when each callback runs, and what becomes of its result.
//
// ranks: 1

#include "ring.h"

#include <pthread.h>
#include <unistd.h>

struct State {
    int queries, frees, cancels, complete_at_cancel, result;
};

static int query(void *extra, MPI_Status *status) {
    struct State *state = extra;
    state->queries++;
    status->MPI_SOURCE = 4;
    status->MPI_TAG = 5;
    MPI_Status_set_elements(status, MPI_INT, 6);
    MPI_Status_set_cancelled(status, 0);
    return state->result;
}

static int release(void *extra) {
    ((struct State *)extra)->frees++;
    return MPI_SUCCESS;
}

static int cancel(void *extra, int complete) {
    struct State *state = extra;
    state->cancels++;
    state->complete_at_cancel = complete;
    return MPI_SUCCESS;
}

static MPI_Request start(struct State *state, int result) {
    MPI_Request request;
    *state = (struct State){.result = result};
    CHECK_OK(MPI_Grequest_start(query, release, cancel, state, &request));
    return request;
}

static void *complete_later(void *request) {
    usleep(50000);
    CHECK_OK(MPI_Grequest_complete(*(MPI_Request *)request));
    return NULL;
}

int main(void) {
    int provided, done;
    struct State state;
    MPI_Status status;
    pthread_t thread;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    return_errors();

    MPI_Request request = start(&state, MPI_SUCCESS), copy = request;
    CHECK_OK(MPI_Test(&request, &done, &status));
    CHECK_OK(MPI_Cancel(&request));
    CHECK(!done && state.queries == 0 && state.cancels == 1 && !state.complete_at_cancel);
    CHECK_EQ(pthread_create(&thread, NULL, complete_later, &copy), 0);
    CHECK_OK(MPI_Wait(&request, &status));
    pthread_join(thread, NULL);
    check_status(&status, 4, 5, 6);
    CHECK(state.queries == 1 && state.frees == 1 && request == MPI_REQUEST_NULL);

    request = start(&state, MPI_SUCCESS);
    CHECK_OK(MPI_Grequest_complete(request));
    CHECK_OK(MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE));
    CHECK_OK(MPI_Cancel(&request));
    CHECK(done && state.queries == 1 && state.frees == 0 && state.complete_at_cancel);
    CHECK_OK(MPI_Request_free(&request));
    CHECK(state.queries == 1 && state.frees == 1);

    copy = request = start(&state, MPI_SUCCESS);
    CHECK_OK(MPI_Request_free(&request));
    CHECK_EQ(state.frees, 0);
    CHECK_OK(MPI_Grequest_complete(copy));
    CHECK_EQ(state.frees, 1);

    request = start(&state, MPI_ERR_IO);
    CHECK_OK(MPI_Grequest_complete(request));
    CHECK_EQ(MPI_Wait(&request, &status), MPI_ERR_IO);
    CHECK_EQ(state.frees, 1);
    MPI_Finalize();
}
