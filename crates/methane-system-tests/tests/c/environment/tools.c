// The tool interface shows the settings and the counters.
//
// ranks: 2
// env: METHANE_SINGLE_COPY=No

#include "check.h"

static void every_setting_is_described(void) {
    int count, index, in_category;
    CHECK_OK(MPI_T_cvar_get_num(&count));
    for (int i = 0; i < count; i++) {
        char name[64];
        int name_length = sizeof name, description_length = 0;
        MPI_Datatype type;
        CHECK_OK(MPI_T_cvar_get_info(i, name, &name_length, NULL, &type, NULL, NULL,
                                     &description_length, NULL, NULL));
        CHECK(strncmp(name, "METHANE_", 8) == 0 && type == MPI_CHAR && description_length > 1);
        CHECK_OK(MPI_T_cvar_get_index(name, &index));
        CHECK_EQ(index, i);
    }
    CHECK_OK(MPI_T_category_get_index("settings", &index));
    CHECK_OK(MPI_T_category_get_info(index, NULL, NULL, NULL, NULL, &in_category, NULL, NULL));
    CHECK(count > 0 && in_category == count);
    CHECK_EQ(MPI_T_cvar_get_index("SPEED", &index), MPI_T_ERR_INVALID_NAME);
    CHECK_EQ(MPI_T_cvar_get_num(NULL), MPI_T_ERR_INVALID);
}

static void a_setting_can_be_read(void) {
    int index, count;
    char value[8];
    MPI_T_cvar_handle handle, stale;
    CHECK_OK(MPI_T_cvar_get_index("METHANE_SINGLE_COPY", &index));
    CHECK_OK(MPI_T_cvar_handle_alloc(index, NULL, &handle, &count));
    CHECK_OK(MPI_T_cvar_read(handle, value));
    CHECK_STR(value, getenv("METHANE_SINGLE_COPY") ? "off" : "on");
    CHECK_EQ(MPI_T_cvar_write(handle, "on"), MPI_T_ERR_CVAR_SET_NEVER);
    stale = handle;
    CHECK_OK(MPI_T_cvar_handle_free(&handle));
    CHECK_EQ(MPI_T_cvar_read(stale, value), MPI_T_ERR_INVALID_HANDLE);
    CHECK_EQ(MPI_T_cvar_handle_alloc(-1, NULL, &handle, &count), MPI_T_ERR_INVALID_INDEX);
}

static void a_counter_follows_the_job(void) {
    int index, count;
    unsigned long long peers;
    MPI_T_pvar_session session;
    MPI_T_pvar_handle handle;
    CHECK_OK(MPI_T_pvar_get_index("connected_peers", MPI_T_PVAR_CLASS_LEVEL, &index));
    CHECK_OK(MPI_T_pvar_session_create(&session));
    CHECK_OK(MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count));
    CHECK_OK(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES));
    CHECK_EQ(MPI_T_pvar_stop(session, handle), MPI_T_ERR_PVAR_NO_STARTSTOP);
    CHECK_OK(MPI_T_pvar_read(session, handle, &peers));
    CHECK_EQ(peers, 0);

    MPI_Init(NULL, NULL);
    int other = 1 - rank_in(MPI_COMM_WORLD);
    MPI_Sendrecv_replace(&count, 1, MPI_INT, other, 0, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK_OK(MPI_T_pvar_read(session, handle, &peers));
    CHECK(peers >= 1);
    MPI_Finalize();

    CHECK_OK(MPI_T_pvar_session_free(&session));
    CHECK_EQ(MPI_T_pvar_read(session, handle, &peers), MPI_T_ERR_INVALID_SESSION);
}

int main(void) {
    int provided, count;
    CHECK_EQ(MPI_T_cvar_get_num(&count), MPI_T_ERR_NOT_INITIALIZED);
    CHECK_OK(MPI_T_init_thread(MPI_THREAD_MULTIPLE, &provided));
    every_setting_is_described();
    a_setting_can_be_read();
    a_counter_follows_the_job();
    CHECK_OK(MPI_T_event_get_num(&count));
    CHECK_EQ(MPI_T_event_handle_alloc(count, NULL, MPI_INFO_NULL, NULL), MPI_T_ERR_INVALID_INDEX);
    CHECK_OK(MPI_T_finalize());
    CHECK_EQ(MPI_T_finalize(), MPI_T_ERR_NOT_INITIALIZED);
}
