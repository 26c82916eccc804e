// Info objects, which work before MPI_Init and after MPI_Finalize too.
//
// ranks: 2

#include "check.h"

static void use_an_info_object(void) {
    MPI_Info info, copy;
    char text[MPI_MAX_INFO_VAL];
    int count, found, room = 0;
    MPI_Info_create(&info);
    MPI_Info_set(info, "colour", "red");
    MPI_Info_set(info, "shape", "");
    MPI_Info_set(info, "colour", "yellow");
    MPI_Info_dup(info, &copy);
    MPI_Info_delete(info, "colour");

    MPI_Info_get_nkeys(copy, &count);
    CHECK_EQ(count, 2);
    MPI_Info_get_nthkey(copy, 1, text);
    CHECK_STR(text, "shape");
    MPI_Info_get_string(copy, "colour", &room, NULL, &found);
    CHECK(found && room == 7);
    room = 4;
    MPI_Info_get_string(copy, "colour", &room, text, &found);
    CHECK_STR(text, "yel");
    MPI_Info_get(copy, "colour", 4, text, &found);
    CHECK_STR(text, "yell");
    MPI_Info_get_valuelen(info, "colour", &count, &found);
    CHECK(!found);

    MPI_Info_free(&info);
    MPI_Info_free(&copy);
    CHECK(info == MPI_INFO_NULL);
}

static void misuse_one(void) {
    MPI_Info info;
    char text[MPI_MAX_INFO_VAL + 2] = {0};
    memset(text, 'x', sizeof text - 1);
    MPI_Info_create(&info);
    CHECK_CLASS(MPI_Info_set(info, text, "value"), MPI_ERR_INFO_KEY);
    CHECK_CLASS(MPI_Info_set(info, "", "value"), MPI_ERR_INFO_KEY);
    CHECK_CLASS(MPI_Info_set(info, "key", text), MPI_ERR_INFO_VALUE);
    CHECK_CLASS(MPI_Info_delete(info, "key"), MPI_ERR_INFO_NOKEY);
    CHECK_CLASS(MPI_Info_get_nthkey(info, 0, text), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Info_set(MPI_INFO_NULL, "key", "value"), MPI_ERR_INFO);
    MPI_Info_free(&info);
}

// Open MPI's ABI has too little room for some of the standard's own keys.
static void every_key_fits_and_is_found(void) {
    MPI_Info info;
    int count, length, found;
    char key[4 * MPI_MAX_INFO_KEY];
    MPI_Comm_get_info(MPI_COMM_WORLD, &info);
    memset(key, 'x', sizeof key);
    key[MPI_MAX_INFO_KEY + 1] = '\0';
    CHECK_CLASS(MPI_Info_set(info, key, "value"), MPI_ERR_INFO_KEY);
    key[MPI_MAX_INFO_KEY - 1] = '\0';
    CHECK_OK(MPI_Info_set(info, key, "value"));
    MPI_Info_get_nkeys(info, &count);
    CHECK(count > 1);
    for (int n = 0; n < count; n++) {
        CHECK_OK(MPI_Info_get_nthkey(info, n, key));
        CHECK(strlen(key) < MPI_MAX_INFO_KEY);
        CHECK_OK(MPI_Info_get_valuelen(info, key, &length, &found));
        CHECK(found);
    }
    MPI_Info_free(&info);
}

static int keys_of_the_environment(void) {
    int count;
    MPI_Info info;
    MPI_Info_create_env(0, NULL, &info);
    MPI_Info_get_nkeys(info, &count);
    MPI_Info_free(&info);
    return count;
}

int main(int argc, char **argv) {
    char text[MPI_MAX_INFO_VAL];
    int found;
    use_an_info_object();
    int keys = keys_of_the_environment();
    MPI_Init(&argc, &argv);
    CHECK_EQ(keys_of_the_environment(), keys);
    return_errors();
    misuse_one();
    every_key_fits_and_is_found();
    MPI_Info_get(MPI_INFO_ENV, "command", sizeof text - 1, text, &found);
    CHECK_STR(text, argv[0]);
    MPI_Info_get(MPI_INFO_ENV, "maxprocs", sizeof text - 1, text, &found);
    CHECK_STR(text, "2");
    MPI_Finalize();
    use_an_info_object();
}
