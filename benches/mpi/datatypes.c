// Messages of derived datatypes, sent back and forth. Times are for one message, and the number in
// a case's name is the bytes that it carries.
//
// Each layout also marks the bytes that it selects, by a plain loop, and the data is checked
// against those marks: selected bytes arrive, and the gaps between them are left alone.

#include <stdlib.h>
#include <string.h>

#include "job.h"

typedef struct {
    int identity;
    double position[3];
    double scratch;
    char kind;
} Particle;

static MPI_Datatype type;
static size_t span;
static unsigned char *outbox, *inbox, *selected;

static void set_span(size_t bytes) {
    span = bytes;
    outbox = allocate(span);
    inbox = allocate(span);
    selected = allocate(span);
}

static void mark(size_t offset, size_t bytes) {
    memset(selected + offset, 1, bytes);
}

static void vector_of(int blocks, int length, int stride, MPI_Datatype element, size_t size) {
    set_span(size * blocks * stride);
    for (int block = 0; block < blocks; block++) {
        mark(size * block * stride, size * length);
    }
    MPI_Type_vector(blocks, length, stride, element, &type);
}

static void every_other_double(int side) {
    vector_of(side * side, 1, 2, MPI_DOUBLE, sizeof(double));
}

static void three_floats_of_five(int side) {
    vector_of(side * side, 3, 5, MPI_FLOAT, sizeof(float));
}

static void rows_of_a_matrix(int side) {
    vector_of(side, side, side + 7, MPI_DOUBLE, sizeof(double));
}

static void array_of_structs(int side) {
    int count = side * side / 4;
    int lengths[] = {1, 3, 1};
    size_t sizes[] = {sizeof(int), 3 * sizeof(double), sizeof(char)};
    MPI_Aint offsets[] = {offsetof(Particle, identity), offsetof(Particle, position),
                          offsetof(Particle, kind)};
    MPI_Datatype types[] = {MPI_INT, MPI_DOUBLE, MPI_CHAR}, fields, particle;
    set_span(count * sizeof(Particle));
    for (int i = 0; i < count; i++) {
        for (int field = 0; field < LENGTH(sizes); field++) {
            mark(i * sizeof(Particle) + offsets[field], sizes[field]);
        }
    }
    MPI_Type_create_struct(LENGTH(types), lengths, offsets, types, &fields);
    MPI_Type_create_resized(fields, 0, sizeof(Particle), &particle);
    MPI_Type_contiguous(count, particle, &type);
    MPI_Type_free(&fields);
    MPI_Type_free(&particle);
}

// A halo two cells deep, across the fastest dimension of a grid.
static void face_of_a_grid(int side) {
    enum { WIDTH = 18, DEPTH = 2 };
    int sizes[] = {side, side, WIDTH}, face[] = {side - 2, side - 2, DEPTH}, starts[] = {1, 1, 1};
    set_span(sizeof(double) * side * side * WIDTH);
    for (int x = 1; x < side - 1; x++) {
        for (int y = 1; y < side - 1; y++) {
            mark(sizeof(double) * ((x * side + y) * WIDTH + 1), sizeof(double) * DEPTH);
        }
    }
    MPI_Type_create_subarray(3, sizes, face, starts, MPI_ORDER_C, MPI_DOUBLE, &type);
}

static void irregular_blocks(int side) {
    enum { CELL = 8 };
    int blocks = side * side / 2;
    int *lengths = allocate(blocks * sizeof(int)), *starts = allocate(blocks * sizeof(int));
    set_span(sizeof(double) * blocks * CELL);
    for (int i = 0; i < blocks; i++) {
        lengths[i] = 1 + pattern(i, 1) / 64;
        starts[i] = i * CELL + pattern(i, 2) / 64;
        mark(sizeof(double) * starts[i], sizeof(double) * lengths[i]);
    }
    MPI_Type_indexed(blocks, lengths, starts, MPI_DOUBLE, &type);
    free(lengths);
    free(starts);
}

static void prepare(void) {
    fill(outbox, span, rank);
    memset(inbox, 0, span);
}

static void pingpong(long iterations) {
    for (long i = 0; i < iterations; i++) {
        if (rank == 0) {
            MPI_Send(outbox, 1, type, 1, 0, MPI_COMM_WORLD);
        }
        MPI_Recv(inbox, 1, type, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank == 1) {
            MPI_Send(outbox, 1, type, 0, 0, MPI_COMM_WORLD);
        }
    }
}

static void verify(void) {
    for (size_t at = 0; at < span; at++) {
        expect_that(inbox[at] == (selected[at] ? pattern(at, 1 - rank) : 0));
    }
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*make)(int side);
    } layouts[] = {
        {"every other double", every_other_double}, {"three floats of five", three_floats_of_five},
        {"rows of a matrix", rows_of_a_matrix},     {"array of structs", array_of_structs},
        {"face of a grid", face_of_a_grid},         {"irregular blocks", irregular_blocks},
    };
    static const int sides[] = {15, 64, 255};
    start_job(argc, argv);
    require(ranks == 2, "this needs two ranks");
    for (int layout = 0; layout < LENGTH(layouts); layout++) {
        for (int i = 0; i < LENGTH(sides); i++) {
            layouts[layout].make(sides[i]);
            MPI_Type_commit(&type);
            int bytes;
            MPI_Type_size(type, &bytes);
            measure((Case){prepare, pingpong, verify, 2}, "%s %d", layouts[layout].name, bytes);
            MPI_Type_free(&type);
            free(outbox);
            free(inbox);
            free(selected);
        }
    }
    return end_job();
}
