// Ports, service names and sockets between the halves of a world, and their errors.
//
// ranks: 2 5
// env: METHANE_SHM=off

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "worlds.h"

static void names(const char *port) {
    char service[64], found[MPI_MAX_PORT_NAME];
    snprintf(service, sizeof service, "../any text/%d", getpid());
    CHECK_CLASS(MPI_Lookup_name(service, MPI_INFO_NULL, found), MPI_ERR_NAME);
    CHECK_OK(MPI_Publish_name(service, MPI_INFO_NULL, port));
    CHECK_CLASS(MPI_Publish_name(service, MPI_INFO_NULL, port), MPI_ERR_SERVICE);
    CHECK_OK(MPI_Lookup_name(service, MPI_INFO_NULL, found));
    CHECK_STR(found, port);
    CHECK_CLASS(MPI_Unpublish_name(service, MPI_INFO_NULL, "another"), MPI_ERR_SERVICE);
    CHECK_OK(MPI_Unpublish_name(service, MPI_INFO_NULL, port));
    CHECK_CLASS(MPI_Unpublish_name(service, MPI_INFO_NULL, port), MPI_ERR_SERVICE);
    CHECK_CLASS(MPI_Lookup_name(service, MPI_INFO_NULL, found), MPI_ERR_NAME);
}

static void is_refused(const char *port, const char *seconds, MPI_Comm comm) {
    MPI_Info info = hint("timeout", seconds);
    MPI_Comm inter = MPI_COMM_SELF;
    CHECK_CLASS(MPI_Comm_connect(port, info, 0, comm, &inter), MPI_ERR_PORT);
    CHECK(inter == MPI_COMM_NULL);
    MPI_Info_free(&info);
}

static void client(const char *port, MPI_Comm half) {
    char cut[MPI_MAX_PORT_NAME], padded[MPI_MAX_PORT_NAME + 2];
    snprintf(cut, strlen(port) - 3, "%s", port);
    is_refused(cut, "0", half);
    is_refused("host:27", "0", half);
    is_refused(port, "0.05", half);
    MPI_Barrier(MPI_COMM_WORLD);

    MPI_Comm inter;
    snprintf(padded, sizeof padded, "%s\r\n", port);
    const char *given = rank_in(half) == 0 ? padded : NULL;
    CHECK_OK(MPI_Comm_connect(given, MPI_INFO_NULL, 0, half, &inter));
    talk_across(inter, size_of(MPI_COMM_WORLD) - size_of(half));
    CHECK_OK(MPI_Comm_disconnect(&inter));
    // It has no time limit, so only the port's closing can end it.
    is_refused(port, "0", half);
    is_refused(port, "0", half);
}

static void server(const char *port, MPI_Comm half) {
    MPI_Comm inter;
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_OK(MPI_Comm_accept(port, MPI_INFO_NULL, 0, half, &inter));
    talk_across(inter, size_of(MPI_COMM_WORLD) - size_of(half));
    CHECK_OK(MPI_Comm_disconnect(&inter));
    if (rank_in(half) == 0) {
        CHECK_OK(MPI_Close_port(port));
        CHECK_CLASS(MPI_Close_port(port), MPI_ERR_PORT);
    }
    CHECK_CLASS(MPI_Comm_accept(port, MPI_INFO_NULL, 0, half, &inter), MPI_ERR_PORT);
}

// A connected socket between ranks 0 and 1, in the working directory.
static int connected_socket(int rank) {
    const struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = "socket"};
    int own = socket(AF_UNIX, SOCK_STREAM, 0);
    if (rank == 1) {
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK_EQ(connect(own, (const struct sockaddr *)&address, sizeof address), 0);
        return own;
    }
    CHECK_EQ(bind(own, (const struct sockaddr *)&address, sizeof address), 0);
    CHECK_EQ(listen(own, 1), 0);
    MPI_Ssend(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
    int accepted = accept(own, NULL, NULL);
    close(own);
    unlink(address.sun_path);
    return accepted;
}

static void join(int rank) {
    MPI_Comm inter;
    CHECK_CLASS(MPI_Comm_join(-1, &inter), MPI_ERR_ARG);
    int fd = connected_socket(rank);
    fcntl(fd, F_SETFL, O_NONBLOCK);
    CHECK_OK(MPI_Comm_join(fd, &inter));
    talk_across(inter, 1);
    CHECK_OK(MPI_Comm_disconnect(&inter));
    char byte = 0;
    fcntl(fd, F_SETFL, 0);
    CHECK_EQ(write(fd, "!", 1), 1);
    CHECK_EQ(read(fd, &byte, 1), 1);
    CHECK_EQ(byte, '!');
    close(fd);
}

int main(int argc, char **argv) {
    setenv("METHANE_NAME_DIRECTORY", "names", 1);
    MPI_Init(&argc, &argv);
    return_errors();
    int rank = rank_in(MPI_COMM_WORLD);
    char port[MPI_MAX_PORT_NAME] = "";
    if (rank == 0) {
        CHECK_OK(MPI_Open_port(MPI_INFO_NULL, port));
        CHECK(strlen(port) < 256);
        names(port);
    }
    MPI_Bcast(port, sizeof port, MPI_CHAR, 0, MPI_COMM_WORLD);

    MPI_Comm half;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
    (rank % 2 == 0 ? server : client)(port, half);
    MPI_Comm_free(&half);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank < 2) {
        join(rank);
    }
    return MPI_Finalize();
}
