// Messages between two ranks through a bare socket on loopback.

#ifndef TCP_H
#define TCP_H

#include <stddef.h>

void connect_on_loopback(void);

// Sends and receives at once. Either buffer may be null.
void through_socket(const char *from, char *to, size_t length);

#endif
