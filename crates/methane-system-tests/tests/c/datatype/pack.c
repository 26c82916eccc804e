// Packing, natively and in external32, and messages whose two ends have different layouts.
//
// ranks: 1 2

#include "check.h"

#include <stddef.h>

struct particle {
    char kind;
    double position[3];
    short charge;
};

static MPI_Datatype particle_type(void) {
    const MPI_Aint offsets[] = {offsetof(struct particle, kind),
                                offsetof(struct particle, position),
                                offsetof(struct particle, charge)};
    MPI_Datatype type;
    MPI_Type_create_struct(3, (int[]){1, 3, 1}, offsets,
                           (MPI_Datatype[]){MPI_CHAR, MPI_DOUBLE, MPI_SHORT}, &type);
    MPI_Type_commit(&type);
    return type;
}

static void absolute_addresses(void) {
    static int first = 7;
    double second = 2.5;
    MPI_Aint addresses[2];
    MPI_Get_address(&first, &addresses[0]);
    MPI_Get_address(&second, &addresses[1]);
    MPI_Datatype both;
    MPI_Type_create_struct(2, (int[]){1, 1}, addresses, (MPI_Datatype[]){MPI_INT, MPI_DOUBLE},
                           &both);
    MPI_Type_commit(&both);

    char packed[12];
    int room, end = 0, position = 0, integer;
    MPI_Pack_size(1, both, MPI_COMM_WORLD, &room);
    CHECK_EQ(room, sizeof packed);
    MPI_Pack(MPI_BOTTOM, 1, both, packed, room, &end, MPI_COMM_WORLD);
    double real;
    MPI_Unpack(packed, end, &position, &integer, 1, MPI_INT, MPI_COMM_WORLD);
    MPI_Unpack(packed, end, &position, &real, 1, MPI_DOUBLE, MPI_COMM_WORLD);
    CHECK(integer == first && real == second && position == end);
    MPI_Type_free(&both);
}

static void external32(MPI_Datatype type) {
    const struct particle sent = {'e', {1, 0, -2}, 0x0102};
    const unsigned char expected[27] = {'e', 0x3f, 0xf0, [17] = 0xc0, [25] = 1, 2};
    unsigned char packed[sizeof expected];
    MPI_Aint size, position = 0;
    MPI_Pack_external_size("external32", 1, type, &size);
    CHECK_EQ(size, sizeof expected);
    MPI_Pack_external("external32", &sent, 1, type, packed, size, &position);
    CHECK(position == size && memcmp(packed, expected, sizeof expected) == 0);

    struct particle received = {0};
    position = 0;
    MPI_Unpack_external("external32", packed, size, &position, &received, 1, type);
    CHECK(received.kind == 'e' && received.position[2] == -2 && received.charge == sent.charge);
}

// Sends every other particle round the ring, into a dense array whose padding must not change.
static void exchange(MPI_Datatype type, int count) {
    const int rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    struct particle *sent = allocate(2 * count, sizeof *sent);
    struct particle *received = allocate(count, sizeof *received);
    struct particle *expected = allocate(count, sizeof *expected);
    memset(sent, 0xee, 2 * count * sizeof *sent);
    for (int i = 0; i < count; i++) {
        sent[2 * i].kind = expected[i].kind = (char)(i % 100);
        sent[2 * i].charge = expected[i].charge = (short)(i % 30000);
        for (int axis = 0; axis < 3; axis++) {
            sent[2 * i].position[axis] = expected[i].position[axis] = 3 * i + axis;
        }
    }
    MPI_Datatype alternate;
    MPI_Type_vector(count, 1, 2, type, &alternate);
    MPI_Type_commit(&alternate);
    MPI_Status status;
    MPI_Sendrecv(sent, 1, alternate, (rank + 1) % size, 0, received, count, type, MPI_ANY_SOURCE, 0,
                 MPI_COMM_WORLD, &status);
    CHECK(memcmp(received, expected, count * sizeof *received) == 0);
    int elements;
    MPI_Get_elements(&status, type, &elements);
    CHECK_EQ(elements, 5 * count);
    MPI_Type_free(&alternate);
    free(sent);
    free(received);
    free(expected);
}

static void partial_elements(MPI_Datatype type) {
    MPI_Status status = {0};
    int count;
    MPI_Count elements;
    MPI_Status_set_elements(&status, MPI_BYTE, 27 + 1 + 8);
    MPI_Get_count(&status, type, &count);
    CHECK_EQ(count, MPI_UNDEFINED);
    MPI_Get_elements_c(&status, type, &elements);
    CHECK_EQ(elements, 7);

    MPI_Status_set_elements_c(&status, MPI_INT, (MPI_Count)1 << 33);
    MPI_Get_elements(&status, MPI_INT, &count);
    CHECK_EQ(count, MPI_UNDEFINED);
    MPI_Get_elements_c(&status, MPI_INT, &elements);
    CHECK_EQ(elements, (MPI_Count)1 << 33);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Datatype type = particle_type();
    absolute_addresses();
    external32(type);
    for (int count = 1; count < 100000; count *= 13) {
        exchange(type, count);
    }
    partial_elements(type);
    MPI_Type_free(&type);
    return MPI_Finalize();
}
