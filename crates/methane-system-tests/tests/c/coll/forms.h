// Runs a collective in each of its forms: blocking, nonblocking and persistent.

#ifndef FORMS_H
#define FORMS_H

#include "check.h"

typedef enum { BLOCKING, NONBLOCKING, PERSISTENT, FORMS } Form;

static inline void finish(Form form, MPI_Request *request) {
    if (form == PERSISTENT) {
        CHECK_OK(MPI_Start(request));
    }
    CHECK_OK(MPI_Wait(request, MPI_STATUS_IGNORE));
    if (form == PERSISTENT) {
        CHECK_OK(MPI_Request_free(request));
    }
}

// The suffix is empty, or _c for the large-count twins.
#define IN_FORM_WITH(suffix, form, Name, name, ...)                                 \
    do {                                                                            \
        MPI_Request request = MPI_REQUEST_NULL;                                     \
        CHECK_OK((form) == BLOCKING      ? MPI_##Name##suffix(__VA_ARGS__)          \
                 : (form) == NONBLOCKING ? MPI_I##name##suffix(__VA_ARGS__, &request) \
                     : MPI_##Name##_init##suffix(__VA_ARGS__, MPI_INFO_NULL, &request)); \
        finish(form, &request);                                                     \
    } while (0)

#define IN_FORM(...) IN_FORM_WITH(, __VA_ARGS__)
#define IN_LARGE_FORM(...) IN_FORM_WITH(_c, __VA_ARGS__)

#endif
