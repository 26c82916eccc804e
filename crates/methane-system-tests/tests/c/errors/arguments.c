// A bad argument gives the standard's class and a message with its value, and harms nothing.
//
// ranks: 2

#include "check.h"

#include <limits.h>
#include <stdint.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE
#define MADE_UP(type) ((type)(intptr_t)0x12345678)

static int data[4];

static void check_message(int code, const char *expected) {
    char message[MPI_MAX_ERROR_STRING];
    int length;
    CHECK_OK(MPI_Error_string(code, message, &length));
    CHECK_EQ(length, strlen(message));
    if (strstr(message, expected) == NULL) {
        FAIL("\"%s\" does not say \"%s\"", message, expected);
    }
}

static void in_sends_and_receives(void) {
    CHECK_CLASS(MPI_Send(NULL, 1, MPI_INT, 0, 0, WORLD), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Send(MPI_IN_PLACE, 1, MPI_INT, 0, 0, WORLD), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Send(data, -1, MPI_INT, 0, 0, WORLD), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Send_c(data, LLONG_MAX, MPI_INT, 0, 0, WORLD), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Send(data, 1, MPI_DATATYPE_NULL, 0, 0, WORLD), MPI_ERR_TYPE);
    CHECK_OK(MPI_Send(NULL, 0, MPI_DATATYPE_NULL, MPI_PROC_NULL, 0, WORLD));
    CHECK_CLASS(MPI_Send(data, 1, MADE_UP(MPI_Datatype), 0, 0, WORLD), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Send(data, 1, (MPI_Datatype)WORLD, 0, 0, WORLD), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Send(data, 1, MPI_INT, 2, 0, WORLD), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Send(data, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Send(data, 1, MPI_INT, 0, MPI_ANY_TAG, WORLD), MPI_ERR_TAG);
    CHECK_CLASS(MPI_Send(data, 1, MPI_INT, 0, 0, MPI_COMM_NULL), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Send(data, 1, MPI_INT, 0, 0, MADE_UP(MPI_Comm)), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Send(data, 1, MPI_INT, 0, 0, (MPI_Comm)0), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Recv(data, 1, MPI_INT, -77, 0, WORLD, IGNORE), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Recv(data, 1, MPI_INT, 0, -77, WORLD, IGNORE), MPI_ERR_TAG);
    CHECK_CLASS(MPI_Probe(2, 0, WORLD, IGNORE), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Isend(data, 1, MPI_INT, 0, 0, WORLD, NULL), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Sendrecv(data, 1, MPI_INT, 0, 0, data + 1, 1, MPI_INT, 2, 0, WORLD, IGNORE),
                MPI_ERR_RANK);
    CHECK_CLASS(MPI_Sendrecv(data, 1, MPI_INT, 2, 0, data + 1, 1, MPI_INT, 0, 0, WORLD, IGNORE),
                MPI_ERR_RANK);

    MPI_Request request;
    MPI_Message message = MPI_MESSAGE_NULL;
    CHECK_CLASS(MPI_Send_init(data, 1, MPI_INT, 2, 0, WORLD, &request), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Recv_init(data, 1, MPI_INT, 2, 0, WORLD, &request), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Mrecv(data, 1, MPI_INT, &message, IGNORE), MPI_ERR_REQUEST);

    check_message(MPI_Ssend(data, -42, MPI_INT, 0, 0, WORLD), "MPI_Ssend: the count is -42");
    check_message(MPI_Send(data, 1, MPI_INT, 99, 0, WORLD), "99");
}

static void in_requests(void) {
    int flag;
    MPI_Request request, stale, null = MPI_REQUEST_NULL, made_up = MADE_UP(MPI_Request);
    CHECK_CLASS(MPI_Wait(NULL, IGNORE), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Wait(&made_up, IGNORE), MPI_ERR_REQUEST);
    CHECK_CLASS(MPI_Waitall(-1, &null, MPI_STATUSES_IGNORE), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Waitall(1, NULL, MPI_STATUSES_IGNORE), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Waitany(1, &made_up, &flag, IGNORE), MPI_ERR_REQUEST);
    CHECK_CLASS(MPI_Test(&null, NULL, IGNORE), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Request_free(&null), MPI_ERR_REQUEST);
    CHECK_CLASS(MPI_Cancel(&null), MPI_ERR_REQUEST);
    CHECK_CLASS(MPI_Start(&null), MPI_ERR_REQUEST);
    CHECK_CLASS(MPI_Get_count(IGNORE, MPI_INT, &flag), MPI_ERR_ARG);

    MPI_Irecv(data, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
    CHECK_CLASS(MPI_Start(&request), MPI_ERR_REQUEST);
    CHECK_CLASS(MPI_Grequest_complete(request), MPI_ERR_REQUEST);
    MPI_Send(data + 1, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
    stale = request;
    CHECK_OK(MPI_Wait(&request, IGNORE));
    CHECK_CLASS(MPI_Wait(&stale, IGNORE), MPI_ERR_REQUEST);

    MPI_Recv_init(data, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &request);
    CHECK_OK(MPI_Start(&request));
    CHECK_CLASS(MPI_Start(&request), MPI_ERR_REQUEST);
    stale = request;
    CHECK_OK(MPI_Request_free(&request));
    CHECK_CLASS(MPI_Test(&stale, &flag, IGNORE), MPI_ERR_REQUEST);
}

static void elsewhere(void) {
    int number;
    void *memory;
    MPI_Info info, stale;
    CHECK_CLASS(MPI_Init(NULL, NULL), MPI_ERR_OTHER);
    CHECK_CLASS(MPI_Comm_rank(WORLD, NULL), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Comm_set_name(WORLD, NULL), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Get_processor_name(NULL, &number), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Comm_set_errhandler(WORLD, MPI_ERRHANDLER_NULL), MPI_ERR_ERRHANDLER);
    CHECK_CLASS(MPI_Error_class(-5, &number), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Alloc_mem(-1, MPI_INFO_NULL, &memory), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Alloc_mem(LONG_MAX, MPI_INFO_NULL, &memory), MPI_ERR_NO_MEM);
    CHECK_CLASS(MPI_Free_mem(data), MPI_ERR_BASE);

    MPI_Info_create(&info);
    stale = info;
    MPI_Info_free(&info);
    MPI_Info_create(&info);
    CHECK_CLASS(MPI_Info_get_nkeys(stale, &number), MPI_ERR_INFO);
    MPI_Info_free(&info);
    info = MPI_INFO_ENV;
    CHECK_CLASS(MPI_Info_free(&info), MPI_ERR_INFO);
}

int main(void) {
    int arrived;
    MPI_Init(NULL, NULL);
    return_errors();
    in_sends_and_receives();
    in_requests();
    elsewhere();

    int peer = 1 - rank_in(WORLD);
    CHECK_OK(MPI_Sendrecv_replace(data, 1, MPI_INT, peer, 1, peer, 1, WORLD, IGNORE));
    MPI_Iprobe(MPI_ANY_SOURCE, 0, WORLD, &arrived, IGNORE);
    CHECK(!arrived);
    MPI_Finalize();
}
