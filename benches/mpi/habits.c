// Other ways in which programs exchange messages. Each rank writes a message just before it sends it,
// and reads what it receives. Times are for one message.

#include "job.h"
#include "messages.h"

enum { BURST = 6, BEYOND_CACHES = 256 * MIB };

static const int sizes[] = {24, 2500, 17001, 70001, 700001, 0};
static int peer;
static MPI_Request requests[2 * BURST];

static unsigned char *written(int place) {
    return memset(outbox + (size_t)place * bytes, 1 + rank, bytes);
}

static unsigned char *room(int place) {
    return inbox + (size_t)place * bytes;
}

static void read_room(int place) {
    expect_that(memchr(room(place), 0, bytes) == NULL);
}

static void start_send(int place) {
    MPI_Isend(written(place), bytes, MPI_BYTE, peer, place, MPI_COMM_WORLD,
              &requests[BURST + place]);
}

static void finish_sends(int count) {
    MPI_Waitall(count, &requests[BURST], MPI_STATUSES_IGNORE);
}

static void receive(int place) {
    MPI_Recv(room(place), bytes, MPI_BYTE, peer, place, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    read_room(place);
}

static void start_burst(void) {
    for (int i = 0; i < BURST; i++) {
        MPI_Irecv(room(i), bytes, MPI_BYTE, peer, i, MPI_COMM_WORLD, &requests[i]);
    }
    for (int i = 0; i < BURST; i++) {
        start_send(i);
    }
}

static void wait_for_any(void) {
    start_burst();
    for (int i = 0, which; i < BURST; i++) {
        MPI_Waitany(BURST, requests, &which, MPI_STATUS_IGNORE);
        read_room(which);
    }
    finish_sends(BURST);
}

static void test_all(void) {
    start_burst();
    for (int over = 0; !over;) {
        MPI_Testall(2 * BURST, requests, &over, MPI_STATUSES_IGNORE);
    }
    for (int i = 0; i < BURST; i++) {
        read_room(i);
    }
}

// All but one of the messages come before their receives.
static void receive_late(void) {
    for (int i = 0; i < BURST; i++) {
        start_send(i);
    }
    for (int i = BURST - 1; i >= 0; i--) {
        receive(i);
    }
    finish_sends(BURST);
}

static void probe_first(void) {
    MPI_Status status;
    int count;
    start_send(0);
    MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    MPI_Get_count(&status, MPI_BYTE, &count);
    expect_that(count == bytes);
    receive(0);
    finish_sends(1);
}

static void synchronous(void) {
    MPI_Issend(written(0), bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &requests[BURST]);
    receive(0);
    finish_sends(1);
}

static void one_way(void) {
    if (rank == 0) {
        MPI_Send(written(0), bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
    } else {
        receive(0);
    }
}

static void to_itself(void) {
    MPI_Sendrecv(written(0), bytes, MPI_BYTE, rank, 0, room(0), bytes, MPI_BYTE, rank, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    read_room(0);
}

static unsigned char *field;

// The ranks take turns, and each message goes where the caches have long since let go of.
static void into_cold_memory(void) {
    static size_t count;
    unsigned char *place = field + ++count * 7919 * (bytes + KIB) % (BEYOND_CACHES - bytes);
    for (int sender = 0; sender < 2; sender++) {
        if (rank == sender) {
            MPI_Send(written(0), bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
        } else {
            MPI_Recv(place, bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            expect_that(place[bytes - 1] == 1 + peer && memchr(place, 0, bytes) == NULL);
        }
    }
}

static void (*habit)(void);

static void repeat(long iterations) {
    for (long i = 0; i < iterations; i++) {
        habit();
    }
}

// The messages of a burst are the partitions of one. Its requests are made once for each batch.
static void partitioned(long iterations) {
    MPI_Psend_init(outbox, BURST, bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, MPI_INFO_NULL,
                   &requests[0]);
    MPI_Precv_init(inbox, BURST, bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, MPI_INFO_NULL,
                   &requests[1]);
    for (long i = 0; i < iterations; i++) {
        MPI_Startall(2, requests);
        for (int place = 0; place < BURST; place++) {
            written(place);
            MPI_Pready(place, requests[0]);
        }
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        for (int place = 0; place < BURST; place++) {
            read_room(place);
        }
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

// Likewise for a burst of persistent requests.
static void persistent(long iterations) {
    for (int i = 0; i < BURST; i++) {
        MPI_Recv_init(room(i), bytes, MPI_BYTE, peer, i, MPI_COMM_WORLD, &requests[i]);
        MPI_Send_init(written(i), bytes, MPI_BYTE, peer, i, MPI_COMM_WORLD, &requests[BURST + i]);
    }
    for (long i = 0; i < iterations; i++) {
        for (int place = 0; place < BURST; place++) {
            written(place);
        }
        MPI_Startall(2 * BURST, requests);
        MPI_Waitall(2 * BURST, requests, MPI_STATUSES_IGNORE);
        for (int place = 0; place < BURST; place++) {
            read_room(place);
        }
    }
    for (int i = 0; i < 2 * BURST; i++) {
        MPI_Request_free(&requests[i]);
    }
}

static void verify(void) {
    int sender = habit == to_itself ? rank : peer;
    for (size_t at = 0; at < moved && (habit != one_way || rank == 1); at++) {
        expect_that(inbox[at] == 1 + sender);
    }
}

static void measure_habit(const char *name, void (*which)(void), int messages) {
    habit = which;
    sweep(name, (Case){prepare_boxes, repeat, verify, messages}, messages, sizes);
}

int main(int argc, char **argv) {
    start_job(argc, argv);
    require(ranks == 2, "this needs two ranks");
    peer = 1 - rank;
    measure_habit("wait for any", wait_for_any, BURST);
    measure_habit("test all", test_all, BURST);
    measure_habit("receive late", receive_late, BURST);
    measure_habit("probe first", probe_first, 1);
    measure_habit("synchronous", synchronous, 1);
    measure_habit("one way", one_way, 1);
    sweep("partitioned", (Case){prepare_boxes, partitioned, verify, BURST}, BURST, sizes);
    sweep("persistent", (Case){prepare_boxes, persistent, verify, BURST}, BURST, sizes);
    measure_habit("to itself", to_itself, 1);
    field = allocate(BEYOND_CACHES);
    habit = into_cold_memory;
    sweep("into cold memory", (Case){prepare_boxes, repeat, NULL, 2}, 1, sizes);
    free(field);
    return end_job();
}
