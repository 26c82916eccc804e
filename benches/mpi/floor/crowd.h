// Collectives among more ranks than CPUs. Each gives a rank as few turns on its CPU as it can.

#ifndef CROWD_H
#define CROWD_H

#include "mpi.h"

void among_crowd(FloorCollective which, const char *from, char *to, size_t length, int root);

#endif
