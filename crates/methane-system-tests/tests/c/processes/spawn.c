// Spawning several commands with their hints, and each way in which a spawn fails.
//
// ranks: 1 3
// env: METHANE_SHM=off

#include <libgen.h>
#include <unistd.h>

#include "worlds.h"

static void child(MPI_Comm parent, int argc, char **argv) {
    int *appnum, found, length;
    CHECK_OK(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &appnum, &found));
    CHECK_EQ(size_of(MPI_COMM_WORLD), 3);
    CHECK_EQ(*appnum, rank_in(MPI_COMM_WORLD) > 0);
    CHECK_STR(getenv("SET_BY_THE_ROOT"), "yes");
    char text[4096];
    if (*appnum == 0) {
        CHECK_EQ(argc, 3);
        CHECK_STR(argv[1], "two words; $HOME");
        CHECK_STR(argv[2], "");
        CHECK_STR(getcwd(text, sizeof text), "/");
        CHECK(getenv("HINTED") == NULL);
    } else {
        CHECK_EQ(argc, 1);
        CHECK_STR(getenv("HINTED"), "a=b");
    }
    CHECK_OK(MPI_Comm_get_name(parent, text, &length));
    CHECK_STR(text, "MPI_COMM_PARENT");

    int parents;
    CHECK_OK(MPI_Comm_remote_size(parent, &parents));
    int *universe;
    CHECK_OK(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE, &universe, &found));
    CHECK(found && *universe >= parents + 3);
    talk_across(parent, parents);
    CHECK_OK(MPI_Comm_disconnect(&parent));
    MPI_Comm other;
    CHECK_OK(MPI_Comm_dup(MPI_COMM_SELF, &other));
    CHECK(parent_comm() == MPI_COMM_NULL);
    CHECK_OK(MPI_Comm_free(&other));
}

static void spawn_two_commands(char *program) {
    int root = size_of(MPI_COMM_WORLD) - 1, codes[] = {-1, -1, -1, -1};
    char *copy = strdup(program);
    MPI_Info infos[] = {hint("wdir", "/"), hint("path", dirname(copy))};
    MPI_Info_set(infos[1], "env", "OTHER=1\nHINTED=a=b");
    MPI_Info_set(infos[1], "soft", "0:8:2");

    MPI_Comm children;
    if (rank_in(MPI_COMM_WORLD) == root) {
        char *commands[] = {program, strrchr(program, '/') + 1};
        char *first[] = {"two words; $HOME", "", NULL}, *second[] = {NULL};
        char **arguments[] = {first, second};
        const int counts[] = {1, 3};
        setenv("SET_BY_THE_ROOT", "yes", 1);
        CHECK_OK(MPI_Comm_spawn_multiple(2, commands, arguments, counts, infos, root,
                                         MPI_COMM_WORLD, &children, codes));
    } else {
        CHECK_OK(MPI_Comm_spawn_multiple(-1, NULL, NULL, NULL, NULL, root, MPI_COMM_WORLD,
                                         &children, codes));
    }
    for (int i = 0; i < LENGTH(codes); i++) {
        CHECK_CLASS(codes[i], i < 3 ? MPI_SUCCESS : MPI_ERR_SPAWN);
    }
    talk_across(children, 3);
    CHECK_OK(MPI_Comm_disconnect(&children));
    MPI_Info_free(&infos[0]);
    MPI_Info_free(&infos[1]);
    free(copy);
}

static void fails(const char *program, MPI_Info info, int class, const char *reason) {
    int codes[] = {MPI_SUCCESS, MPI_SUCCESS}, length;
    MPI_Comm children = MPI_COMM_SELF;
    int code = MPI_Comm_spawn(program, MPI_ARGV_NULL, 2, info, 0, MPI_COMM_WORLD, &children, codes);
    CHECK_CLASS(code, class);
    CHECK_CLASS(codes[1], MPI_ERR_SPAWN);
    CHECK(children == MPI_COMM_NULL);
    char message[MPI_MAX_ERROR_STRING];
    MPI_Error_string(code, message, &length);
    if (strstr(message, reason) == NULL) {
        FAIL("\"%s\" does not say \"%s\"", message, reason);
    }
    if (info != MPI_INFO_NULL) {
        MPI_Info_free(&info);
    }
}

static void failures(const char *program) {
    fails("./nothing", MPI_INFO_NULL, MPI_ERR_SPAWN, "no such program");
    fails("true", MPI_INFO_NULL, MPI_ERR_SPAWN, "without calling MPI_Init");
    fails("false", MPI_INFO_NULL, MPI_ERR_SPAWN, "exited with status 1");
    fails(program, hint("wdir", "/nowhere"), MPI_ERR_SPAWN, "/nowhere");
    fails(program, hint("soft", "3:9"), MPI_ERR_SPAWN, "no number up to 2");
    fails(program, hint("env", "NAME"), MPI_ERR_INFO_VALUE, "NAME=value");
    MPI_Comm children;
    CHECK_CLASS(MPI_Comm_spawn(program, NULL, -1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children, NULL),
                MPI_ERR_ARG);
    CHECK_CLASS(MPI_Comm_spawn(program, NULL, 1, MPI_INFO_NULL, 9, MPI_COMM_WORLD, &children, NULL),
                MPI_ERR_ROOT);
    MPI_Comm world = MPI_COMM_WORLD;
    CHECK_CLASS(MPI_Comm_disconnect(&world), MPI_ERR_COMM);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    return_errors();
    if (parent_comm() != MPI_COMM_NULL) {
        child(parent_comm(), argc, argv);
    } else {
        failures(argv[0]);
        spawn_two_commands(argv[0]);
    }
    return MPI_Finalize();
}
