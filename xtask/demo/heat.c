// Heat flows through a plate, from a heater along part of its top edge to its other, cold edges.
//
// Each rank holds a band of rows. In every step it swaps its outermost rows with its neighbours,
// and replaces each point with the mean of the four around it, until nothing changes much. Rank 0
// then solves the whole plate alone, and the two answers must agree in every bit.

#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 150, COLUMNS = 256, STEPS_PER_CHECK = 100, STEPS_PER_LINE = 2000 };
static const double HEATER = 100, TOLERANCE = 1e-5;

typedef double Row[COLUMNS];

// Rows 1 to `rows` are this rank's. Rows 0 and `rows + 1` are a neighbour's, or the plate's edge.
typedef struct {
    int rows, above, below;
    Row *now, *next;
} Band;

static void *allocate(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (memory == NULL) {
        perror("heat");
        exit(EXIT_FAILURE);
    }
    return memory;
}

static int first_row(int rank, int ranks) {
    return rank * ROWS / ranks;
}

static Band new_band(int rank, int ranks) {
    Band band = {
        .rows = first_row(rank + 1, ranks) - first_row(rank, ranks),
        .above = rank > 0 ? rank - 1 : MPI_PROC_NULL,
        .below = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL,
    };
    band.now = allocate(band.rows + 2, sizeof(Row));
    band.next = allocate(band.rows + 2, sizeof(Row));
    for (int column = COLUMNS / 5; rank == 0 && column < 3 * COLUMNS / 4; column++) {
        band.now[0][column] = band.next[0][column] = HEATER;
    }
    return band;
}

static void exchange_halos(Band *band, MPI_Comm comm) {
    MPI_Request requests[4];
    MPI_Irecv(band->now[0], COLUMNS, MPI_DOUBLE, band->above, 0, comm, &requests[0]);
    MPI_Irecv(band->now[band->rows + 1], COLUMNS, MPI_DOUBLE, band->below, 0, comm, &requests[1]);
    MPI_Isend(band->now[1], COLUMNS, MPI_DOUBLE, band->above, 0, comm, &requests[2]);
    MPI_Isend(band->now[band->rows], COLUMNS, MPI_DOUBLE, band->below, 0, comm, &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

static void relax(Band *band) {
    Row *old = band->now;
    for (int i = 1; i <= band->rows; i++) {
        for (int j = 1; j < COLUMNS - 1; j++) {
            band->next[i][j] = (old[i - 1][j] + old[i + 1][j] + old[i][j - 1] + old[i][j + 1]) / 4;
        }
    }
    band->now = band->next;
    band->next = old;
}

// The plate starts cold, so no point ever cools.
static double greatest_rise(const Band *band, MPI_Comm comm) {
    double greatest = 0;
    for (int i = 1; i <= band->rows; i++) {
        for (int j = 0; j < COLUMNS; j++) {
            double rise = band->now[i][j] - band->next[i][j];
            greatest = rise > greatest ? rise : greatest;
        }
    }
    MPI_Allreduce(MPI_IN_PLACE, &greatest, 1, MPI_DOUBLE, MPI_MAX, comm);
    return greatest;
}

static void settle(Band *band, MPI_Comm comm, bool show_progress) {
    double rise = HEATER;
    for (int step = 1; rise > TOLERANCE; step++) {
        exchange_halos(band, comm);
        relax(band);
        if (step % STEPS_PER_CHECK == 0) {
            rise = greatest_rise(band, comm);
        }
        if (show_progress && (step % STEPS_PER_LINE == 0 || rise <= TOLERANCE)) {
            printf("  step %6d   greatest change %.2e\n", step, rise);
            fflush(stdout);
        }
    }
}

// Solves the problem on the ranks of `comm`. Its rank 0 gets the whole plate in `plate`.
static double solve(MPI_Comm comm, Row *plate, bool show_progress) {
    int rank, ranks;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &ranks);
    Band band = new_band(rank, ranks);
    double start = MPI_Wtime();
    settle(&band, comm, show_progress);
    double seconds = MPI_Wtime() - start;

    MPI_Request sending;
    MPI_Isend(band.now[1], band.rows * COLUMNS, MPI_DOUBLE, 0, 1, comm, &sending);
    for (int owner = 0; rank == 0 && owner < ranks; owner++) {
        int first = first_row(owner, ranks), rows = first_row(owner + 1, ranks) - first;
        MPI_Recv(plate[first], rows * COLUMNS, MPI_DOUBLE, owner, 1, comm, MPI_STATUS_IGNORE);
    }
    MPI_Wait(&sending, MPI_STATUS_IGNORE);
    free(band.now);
    free(band.next);
    return seconds;
}

static void draw(Row *plate) {
    static const char shades[] = " .:-=+*#%@";
    for (int i = 0; i < ROWS; i += 10) {
        printf("  |");
        for (int j = 0; j < COLUMNS; j += 4) {
            putchar(shades[(int)(plate[i][j] / HEATER * (sizeof shades - 2) + 0.5)]);
        }
        printf("|\n");
    }
}

int main(int argc, char **argv) {
    static Row parallel[ROWS], serial[ROWS];
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (ranks > ROWS) {
        fprintf(stderr, "heat: %d rows are too few for %d ranks\n", ROWS, ranks);
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    if (rank == 0) {
        printf("Heat flow in a plate of %d by %d points, on %d ranks\n", ROWS, COLUMNS, ranks);
    }

    double seconds = solve(MPI_COMM_WORLD, parallel, rank == 0);
    bool agree = true;
    if (rank == 0) {
        draw(parallel);
        double alone = solve(MPI_COMM_SELF, serial, false);
        agree = memcmp(parallel, serial, sizeof serial) == 0;
        printf("%.2f s on %d ranks, %.2f s on one. The answers %s.\n", seconds, ranks, alone,
               agree ? "agree in every bit" : "DIFFER");
    }
    MPI_Finalize();
    return agree ? EXIT_SUCCESS : EXIT_FAILURE;
}
