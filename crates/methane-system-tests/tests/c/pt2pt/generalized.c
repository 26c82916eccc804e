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

// Stands for a callback that frees the memory that holds the request.
static int overwrite(void *request) {
    CHECK(*(MPI_Request *)request == MPI_REQUEST_NULL);
    memset(request, 0x55, sizeof(MPI_Request));
    return MPI_SUCCESS;
}

// cppcheck-suppress constParameter
static int say_nothing(void *extra, MPI_Status *status) {
    (void)extra;
    (void)status;
    return MPI_SUCCESS;
}

static void the_variable_is_left_alone_once_the_state_is_freed(void) {
    MPI_Request request, overwritten;
    memset(&overwritten, 0x55, sizeof overwritten);
    for (int call = 0; call < 5; call++) {
        int answer;
        pthread_t thread;
        CHECK_OK(MPI_Grequest_start(say_nothing, overwrite, cancel, &request, &request));
        if (call == 0) {
            // The variable holds the handle for as long as the request is pending.
            CHECK_EQ(pthread_create(&thread, NULL, complete_later, &request), 0);
            CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
            pthread_join(thread, NULL);
        } else {
            CHECK_OK(MPI_Grequest_complete(request));
            MPI_Status status;
            CHECK_OK(call == 1   ? MPI_Test(&request, &answer, &status)
                     : call == 2 ? MPI_Waitall(1, &request, &status)
                     : call == 3 ? MPI_Waitany(1, &request, &answer, &status)
                                 : MPI_Request_free(&request));
        }
        CHECK(request == overwritten);
    }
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

    the_variable_is_left_alone_once_the_state_is_freed();
    MPI_Finalize();
}
