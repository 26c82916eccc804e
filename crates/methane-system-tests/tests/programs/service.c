// One of two jobs that were started apart: "serve [ADDRESS]" or "call". They find each other by a
// service name, and say whether they have an IP socket. "publish" dies with its name published.
// "vanish" dies after the meeting, while "probe" waits for a rank of it that it has never heard from.

#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "processes/worlds.h"

static int has_ip_socket(void) {
    for (int fd = 0; fd < 256; fd++) {
        int domain = AF_UNSPEC;
        socklen_t length = sizeof domain;
        getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &length);
        if (domain == AF_INET || domain == AF_INET6) {
            return 1;
        }
    }
    return 0;
}

static void offer(char *port, const char *address) {
    MPI_Info info = address ? hint("ip_address", address) : MPI_INFO_NULL;
    MPI_Open_port(info, port);
    MPI_Publish_name("ocean", MPI_INFO_NULL, port);
}

static void find(char *port) {
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    while (MPI_Lookup_name("ocean", MPI_INFO_NULL, port) != MPI_SUCCESS) {
        usleep(10000);
    }
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    char port[MPI_MAX_PORT_NAME];
    int is_root = rank_in(MPI_COMM_WORLD) == 0, others;
    MPI_Comm inter;
    if (strcmp(argv[1], "call") == 0 || strcmp(argv[1], "probe") == 0) {
        if (is_root) {
            find(port);
        }
        MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter);
    } else {
        if (is_root) {
            offer(port, argv[2]);
        }
        if (strcmp(argv[1], "publish") == 0) {
            raise(SIGKILL);
        }
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter);
    }
    MPI_Comm_remote_size(inter, &others);
    if (strcmp(argv[1], "vanish") == 0) {
        usleep(200 * 1000);
        raise(SIGKILL);
    } else if (strcmp(argv[1], "probe") == 0) {
        MPI_Comm_set_errhandler(inter, MPI_ERRORS_RETURN);
        CHECK_CLASS(MPI_Probe(others - 1, 0, inter, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
        return MPI_Finalize();
    }
    talk_across(inter, others);
    printf("met %d %s IP\n", others, has_ip_socket() ? "with" : "without");
    return MPI_Finalize();
}
