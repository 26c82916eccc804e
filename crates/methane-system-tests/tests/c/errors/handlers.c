// Error handlers, and users' error classes, codes and strings.
//
// ranks: 1

#include "check.h"

static int calls, last_code;
static MPI_Comm last_comm;

// cppcheck-suppress constParameter
static void note(MPI_Comm *comm, int *code, ...) {
    calls++;
    last_comm = *comm;
    last_code = *code;
}

// cppcheck-suppress constParameter
static void note_for_window(MPI_Win *win, int *code, ...) {
    (void)win;
    last_code = *code;
}

static void a_handler_lives_while_an_object_has_it(void) {
    MPI_Errhandler made, found;
    MPI_Comm_get_errhandler(MPI_COMM_WORLD, &found);
    CHECK(found == MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&found);

    MPI_Comm_create_errhandler(note, &made);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, made);
    MPI_Comm_get_errhandler(MPI_COMM_WORLD, &found);
    CHECK(found == made);
    MPI_Errhandler_free(&found);
    MPI_Errhandler_free(&made);
    CHECK(made == MPI_ERRHANDLER_NULL);

    int code = MPI_Send(NULL, 0, MPI_INT, 5, 0, MPI_COMM_WORLD);
    CHECK(calls == 1 && last_comm == MPI_COMM_WORLD && last_code == code);
    CHECK_OK(MPI_Comm_call_errhandler(MPI_COMM_WORLD, MPI_ERR_IO));
    CHECK(calls == 2 && last_code == MPI_ERR_IO);
}

static void an_error_with_no_object_goes_to_self_or_else_the_world(void) {
    int size;
    calls = 0;
    CHECK_CLASS(MPI_Type_size(MPI_DATATYPE_NULL, &size), MPI_ERR_TYPE);
    CHECK_EQ(calls, 1);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    CHECK_CLASS(MPI_Type_size(MPI_DATATYPE_NULL, &size), MPI_ERR_TYPE);
    CHECK_EQ(calls, 1);
}

static void a_request_outlives_its_communicator(int (*end)(MPI_Comm *)) {
    int data[2] = {0}, room;
    MPI_Comm comm;
    MPI_Request request;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Irecv(&room, 1, MPI_INT, 0, 0, comm, &request);
    MPI_Send(data, 2, MPI_INT, 0, 0, comm);
    MPI_Comm stale = comm;
    end(&comm);
    calls = 0;
    CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
    CHECK(calls == 1 && last_comm == MPI_COMM_NULL);
    CHECK_CLASS(MPI_Barrier(stale), MPI_ERR_COMM);
    CHECK_EQ(calls, 1);
}

static void a_handler_serves_one_kind(void) {
    MPI_Errhandler handler;
    MPI_Win_create_errhandler(note_for_window, &handler);
    CHECK_CLASS(MPI_Comm_set_errhandler(MPI_COMM_SELF, handler), MPI_ERR_ARG);
    MPI_Errhandler_free(&handler);
    MPI_File_get_errhandler(MPI_FILE_NULL, &handler);
    CHECK(handler == MPI_ERRORS_RETURN);
}

static void old_codes_keep_their_class(void) {
    int first = MPI_Send(NULL, -1, MPI_INT, 0, 0, MPI_COMM_SELF);
    for (int tag = -10; tag > -500; tag--) {
        int code = MPI_Send(NULL, 0, MPI_INT, 0, tag, MPI_COMM_SELF);
        CHECK_CLASS(code, MPI_ERR_TAG);
        CHECK(code <= MPI_ERR_LASTCODE);
    }
    CHECK_CLASS(first, MPI_ERR_COUNT);
}

static int last_used(void) {
    int *value, found;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_LASTUSEDCODE, &value, &found);
    CHECK(found);
    return *value;
}

static void users_add_and_remove_their_own(void) {
    int class, code, length;
    char text[MPI_MAX_ERROR_STRING];
    CHECK_EQ(last_used(), MPI_ERR_LASTCODE);
    CHECK_OK(MPI_Add_error_class(&class));
    CHECK_OK(MPI_Add_error_code(class, &code));
    CHECK(class > MPI_ERR_LASTCODE && last_used() >= class);
    CHECK_CLASS(code, class);
    MPI_Error_string(code, text, &length);
    CHECK_STR(text, "");
    CHECK_OK(MPI_Add_error_string(code, "the mesh is tangled"));
    MPI_Error_string(code, text, &length);
    CHECK_STR(text, "the mesh is tangled");

    CHECK_CLASS(MPI_Add_error_string(MPI_ERR_IO, "mine"), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Remove_error_class(class), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Remove_error_code(code), MPI_ERR_ARG);
    CHECK_OK(MPI_Remove_error_string(code));
    CHECK_OK(MPI_Remove_error_code(code));
    CHECK_OK(MPI_Remove_error_class(class));
    CHECK_EQ(last_used(), MPI_ERR_LASTCODE);
}

int main(void) {
    MPI_Init(NULL, NULL);
    a_handler_lives_while_an_object_has_it();
    an_error_with_no_object_goes_to_self_or_else_the_world();
    a_request_outlives_its_communicator(MPI_Comm_free);
    a_request_outlives_its_communicator(MPI_Comm_disconnect);
    a_handler_serves_one_kind();
    old_codes_keep_their_class();
    users_add_and_remove_their_own();
    MPI_Finalize();
}
