#include "tcp.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "copy.h"
#include "way.h"

static int connection;

void connect_on_loopback(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *name = (struct sockaddr *)&address;
    socklen_t length = sizeof address;
    connection = socket(AF_INET, SOCK_STREAM, 0);
    if (rank == 0) {
        require(bind(connection, name, length) == 0 && listen(connection, 1) == 0, "cannot listen");
        require(getsockname(connection, name, &length) == 0, "cannot find the port");
    }
    address.sin_port = (in_port_t)greatest(address.sin_port);
    if (rank == 0) {
        connection = accept(connection, NULL, NULL);
    } else {
        require(connect(connection, name, length) == 0, "cannot connect");
    }
    int on = 1;
    require(setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0, "no connection");
}

static size_t moved(ssize_t result) {
    require(result > 0 || (result < 0 && errno == EAGAIN), "the connection failed");
    return result > 0 ? (size_t)result : 0;
}

void through_socket(const char *from, char *to, size_t length) {
    // A stream cannot carry an empty message.
    static char filler;
    if (length == 0) {
        through_socket(from == NULL ? NULL : &filler, to == NULL ? NULL : &filler, 1);
        return;
    }
    size_t sent = from == NULL ? length : 0, received = to == NULL ? length : 0;
    while (sent < length || received < length) {
        if (sent < length) {
            size_t part = lesser(length - sent, way.piece);
            sent += moved(send(connection, from + sent, part, MSG_DONTWAIT));
        }
        if (received < length) {
            received += moved(recv(connection, to + received, length - received, MSG_DONTWAIT));
        }
    }
}
