// Calls that need no other rank, and that programs and their libraries make in inner loops.

#include "job.h"

enum { PENDING = 64, BLOCKS = 1000, NEVER_SENT = 1 };

static MPI_Comm ring;
static MPI_Request pending[PENDING];
static int keyval, lengths[BLOCKS], places[BLOCKS];
static double data[BLOCKS], room[BLOCKS];

// Defines the function `name`, which repeats some calls. They leave a number in `found`.
#define REPEAT(name, expected, ...)             \
    static void name(long iterations) {         \
        int found = -1;                         \
        for (long i = 0; i < iterations; i++) { \
            __VA_ARGS__;                        \
        }                                       \
        expect_that(found == (expected));       \
    }

static int size_of_new(MPI_Datatype *made) {
    int size;
    MPI_Type_commit(made);
    MPI_Type_size(*made, &size);
    MPI_Type_free(made);
    return size;
}

REPEAT(comm_rank, rank, MPI_Comm_rank(MPI_COMM_WORLD, &found))
REPEAT(type_size, sizeof(double), MPI_Type_size(MPI_DOUBLE, &found))
REPEAT(get_attr, 1, void *value; MPI_Comm_get_attr(MPI_COMM_WORLD, keyval, &value, &found))
REPEAT(cart_shift, (rank + 1) % ranks, int from; MPI_Cart_shift(ring, 0, 1, &from, &found))
REPEAT(iprobe, 0, MPI_Iprobe(MPI_ANY_SOURCE, NEVER_SENT, ring, &found, MPI_STATUS_IGNORE))
REPEAT(test, 0, MPI_Test(pending, &found, MPI_STATUS_IGNORE))
REPEAT(testany, 0, int which; MPI_Testany(PENDING, pending, &which, &found, MPI_STATUS_IGNORE))
REPEAT(pack, MPI_SUCCESS, int position = 0;
       found = MPI_Pack(data, 3, MPI_DOUBLE, room, sizeof room, &position, ring))
REPEAT(pack_external, sizeof data, MPI_Aint position = 0;
       MPI_Pack_external("external32", data, BLOCKS, MPI_DOUBLE, room, sizeof room, &position);
       found = (int)position)
REPEAT(reduce_local, MPI_SUCCESS, found = MPI_Reduce_local(data, room, 16, MPI_DOUBLE, MPI_MAX))
REPEAT(allreduce_alone, rank, MPI_Allreduce(&rank, &found, 1, MPI_INT, MPI_SUM, MPI_COMM_SELF))
REPEAT(alloc_mem, MPI_SUCCESS, void *block; MPI_Alloc_mem(200, MPI_INFO_NULL, &block);
       found = MPI_Free_mem(block))
REPEAT(vector, 100, MPI_Datatype made; MPI_Type_vector(50, 2, 7, MPI_BYTE, &made);
       found = size_of_new(&made))
REPEAT(indexed, 3 * BLOCKS / 2, MPI_Datatype made;
       MPI_Type_indexed(BLOCKS, lengths, places, MPI_BYTE, &made); found = size_of_new(&made))

static void measure_call(const char *name, void (*run)(long iterations)) {
    measure((Case){.run = run, .operations = 1}, "%s", name);
}

int main(int argc, char **argv) {
    start_job(argc, argv);
    int periodic = 1;
    MPI_Cart_create(MPI_COMM_WORLD, 1, &ranks, &periodic, 0, &ring);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &keyval, NULL);
    MPI_Comm_set_attr(MPI_COMM_WORLD, keyval, data);
    for (int i = 0; i < BLOCKS; i++) {
        lengths[i] = 1 + i % 2;
        places[i] = 9 * i + pattern(i, 0) % 5;
    }

    measure_call("comm_rank", comm_rank);
    measure_call("type_size", type_size);
    measure_call("get_attr", get_attr);
    measure_call("cart_shift", cart_shift);
    measure_call("pack 24", pack);
    measure_call("pack_external 8000", pack_external);
    measure_call("reduce_local 128", reduce_local);
    measure_call("allreduce on one rank", allreduce_alone);
    measure_call("alloc_mem and free 200", alloc_mem);
    measure_call("make a vector type", vector);
    measure_call("make an indexed type of 1000", indexed);
    measure_call("iprobe in vain", iprobe);

    for (int i = 0; i < PENDING; i++) {
        MPI_Irecv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, NEVER_SENT, ring, &pending[i]);
    }
    measure_call("test in vain", test);
    measure_call("testany of 64 in vain", testany);
    for (int i = 0; i < PENDING; i++) {
        MPI_Cancel(&pending[i]);
    }
    MPI_Waitall(PENDING, pending, MPI_STATUSES_IGNORE);
    MPI_Comm_free(&ring);
    return end_job();
}
