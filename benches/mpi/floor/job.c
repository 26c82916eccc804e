// Joins the measuring harness to the floor. In place of a launcher, it reads FLOOR_RANKS (two by
// default), FLOOR_TCP and FLOOR_NO_ATTACH.

#include <stdlib.h>

#include "board.h"
#include "kernel.h"
#include "mpi.h"
#include "slots.h"
#include "tcp.h"
#include "way.h"
#include "window.h"
#include "world.h"

// Successive meetings take turns at two rows, since a rank may be one ahead of another.
static struct {
    Count arrived;
    double values[2][MOST_PROCESSES];
} *meeting;

double greatest(double value) {
    static unsigned meetings;
    double *values = meeting->values[meetings++ % 2];
    values[rank] = value;
    meeting->arrived++;
    serve_window_until(&meeting->arrived, meetings * ranks);
    await(&meeting->arrived, meetings * ranks);
    for (int other = 0; other < ranks; other++) {
        value = values[other] > value ? values[other] : value;
    }
    return value;
}

void start_job(int argc, char **argv) {
    read_arguments(argc, argv);
    const char *wanted = getenv("FLOOR_RANKS");
    ranks = wanted == NULL ? 2 : atoi(wanted);
    require(ranks >= 2 && ranks <= MOST_PROCESSES, "FLOOR_RANKS must be from 2 to 64");
    uses_tcp = getenv("FLOOR_TCP") != NULL;
    settle = choose_way;

    meeting = share(sizeof *meeting);
    if (ranks == 2) {
        share_slots();
        share_windows();
    } else {
        share_board();
    }
    start_processes();
    greatest(0);
    may_attach = getenv("FLOOR_NO_ATTACH") == NULL && greatest(!can_attach()) == 0;
    if (uses_tcp) {
        connect_on_loopback();
    }
}

int end_job(void) {
    greatest(0);
    return end_processes() ? exit_status() : EXIT_FAILURE;
}
