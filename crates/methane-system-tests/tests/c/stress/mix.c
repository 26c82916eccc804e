// A seeded random mix of operations, sizes, layouts, communicators and threads, with every word
// checked. The arguments are the seconds to run for and the seed. Every rank draws the same numbers.
//
// ranks: 2 5
// env: METHANE_SINGLE_COPY=off
// env: METHANE_SHM=off

#define _GNU_SOURCE

#include <dirent.h>
#include <pthread.h>
#include <unistd.h>

#include "check.h"

enum { THREADS = 2, LONGEST_LOG = 18, BURST = 24, ROUNDS_PER_LOOK = 8 };

typedef struct {
    MPI_Comm comm;
    unsigned seed;
    int rank, size, round;
} Player;

static int draw(Player *player, int choices) {
    return rand_r(&player->seed) / 7 % choices;
}

// As likely to be near any power of two as any other.
static int draw_count(Player *player) {
    return draw(player, 1 + (1 << draw(player, LONGEST_LOG + 1)));
}

static unsigned word(const Player *player, int owner, int at) {
    return 2654435761u * (unsigned)(player->round + 1) + 40503u * (unsigned)owner + (unsigned)at;
}

static unsigned *filled(const Player *player, int owner, int count) {
    unsigned *words = allocate(count, sizeof *words);
    for (int at = 0; at < count; at++) {
        words[at] = word(player, owner, at);
    }
    return words;
}

static void expect(const Player *player, const unsigned *words, int owner, int first, int count,
                   int stride) {
    for (int at = 0; at < count; at++) {
        CHECK_EQ(words[at * stride], word(player, owner, first + at));
    }
}

// Messages of mixed sizes, modes and layouts, whose receives are posted early, late or by probe.
static void burst(Player *player) {
    int messages = 1 + draw(player, BURST), shift = draw(player, player->size);
    int to = (player->rank + shift) % player->size;
    int from = (player->rank + player->size - shift) % player->size;
    int counts[BURST], strides[BURST];
    unsigned *data[BURST], *rooms[BURST];
    MPI_Request requests[2 * BURST];
    for (int i = 0; i < messages; i++) {
        counts[i] = draw_count(player);
        data[i] = filled(player, player->rank + i, counts[i]);
        (draw(player, 4) ? MPI_Isend : MPI_Issend)(data[i], counts[i], MPI_UNSIGNED, to, i,
                                                   player->comm, &requests[i]);
    }
    for (int i = messages - 1; i >= 0; i--) {
        MPI_Datatype layout;
        strides[i] = draw(player, 4) ? 1 : 3;
        MPI_Type_vector(counts[i], 1, strides[i], MPI_UNSIGNED, &layout);
        MPI_Type_commit(&layout);
        rooms[i] = allocate((size_t)counts[i] * strides[i], sizeof(unsigned));
        if (draw(player, 4)) {
            MPI_Irecv(rooms[i], 1, layout, from, i, player->comm, &requests[messages + i]);
        } else {
            MPI_Message message;
            MPI_Mprobe(from, i, player->comm, &message, MPI_STATUS_IGNORE);
            MPI_Imrecv(rooms[i], 1, layout, &message, &requests[messages + i]);
        }
        MPI_Type_free(&layout);
    }
    for (int left = 2 * messages, index; left > 0; left--) {
        MPI_Waitany(2 * messages, requests, &index, MPI_STATUS_IGNORE);
    }
    for (int i = 0; i < messages; i++) {
        expect(player, rooms[i], from + i, 0, counts[i], strides[i]);
        free(data[i]);
        free(rooms[i]);
    }
}

static void broadcast(Player *player) {
    int count = draw_count(player), root = draw(player, player->size);
    unsigned *words = filled(player, player->rank, count);
    MPI_Bcast(words, count, MPI_UNSIGNED, root, player->comm);
    expect(player, words, root, 0, count, 1);
    free(words);
}

// A sum that is under way while other messages pass.
static void sum_around_a_burst(Player *player) {
    int count = draw_count(player);
    unsigned *words = filled(player, player->rank, count);
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, words, count, MPI_UNSIGNED, MPI_SUM, player->comm, &request);
    burst(player);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int at = 0; at < count; at++) {
        unsigned sum = 0;
        for (int owner = 0; owner < player->size; owner++) {
            sum += word(player, owner, at);
        }
        CHECK_EQ(words[at], sum);
    }
    free(words);
}

static void transpose(Player *player) {
    int count = draw_count(player) / player->size;
    unsigned *data = filled(player, player->rank, count * player->size);
    unsigned *room = allocate((size_t)count * player->size, sizeof *room);
    MPI_Alltoall(data, count, MPI_UNSIGNED, room, count, MPI_UNSIGNED, player->comm);
    for (int owner = 0; owner < player->size; owner++) {
        expect(player, room + owner * count, owner, player->rank * count, count, 1);
    }
    free(data);
    free(room);
}

static void read_a_window(Player *player) {
    int count = draw_count(player), target = (player->rank + 1) % player->size;
    unsigned *data = filled(player, player->rank, count), *room = allocate(count, sizeof *room);
    MPI_Win window;
    MPI_Win_create(data, count * sizeof *data, sizeof *data, MPI_INFO_NULL, player->comm, &window);
    MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window);
    MPI_Get(room, count, MPI_UNSIGNED, target, 0, count, MPI_UNSIGNED, window);
    MPI_Win_unlock(target, window);
    MPI_Win_free(&window);
    expect(player, room, target, 0, count, 1);
    free(data);
    free(room);
}

// One rank stays away for long enough that the others sleep.
static void dawdle(Player *player) {
    if (draw(player, player->size) == player->rank) {
        usleep(3000);
    }
}

static void play_on_a_part(Player *player);

static void (*const MOVES[])(Player *) = {burst,     broadcast,     sum_around_a_burst, transpose,
                                          dawdle,    read_a_window, play_on_a_part};

static void play_on_a_part(Player *player) {
    Player part = {.seed = (unsigned)draw(player, 1 << 20), .round = player->round};
    MPI_Comm_split(player->comm, player->rank % (1 + draw(player, 3)), -player->rank, &part.comm);
    part.rank = rank_in(part.comm);
    part.size = size_of(part.comm);
    MOVES[draw(&part, LENGTH(MOVES))](&part);
    MPI_Comm_free(&part.comm);
}

static double deadline;

static void *play(void *argument) {
    Player *player = argument;
    for (int go_on = 1; go_on;) {
        for (int i = 0; i < ROUNDS_PER_LOOK; i++, player->round++) {
            MOVES[draw(player, LENGTH(MOVES))](player);
        }
        go_on = MPI_Wtime() < deadline;
        MPI_Bcast(&go_on, 1, MPI_INT, 0, player->comm);
    }
    return NULL;
}

static int open_descriptors(void) {
    DIR *directory = opendir("/proc/self/fd");
    CHECK(directory != NULL);
    int count = 0;
    while (readdir(directory)) {
        count++;
    }
    closedir(directory);
    return count;
}

static long resident_kib(void) {
    FILE *file = fopen("/proc/self/statm", "r");
    long pages;
    CHECK(file != NULL && fscanf(file, "%*s %ld", &pages) == 1);
    fclose(file);
    return pages * (sysconf(_SC_PAGESIZE) / 1024);
}

// Plays on the first `threads` players, and reports what the process then holds.
static void play_for(double seconds, Player *players, int threads) {
    pthread_t others[THREADS];
    deadline = MPI_Wtime() + seconds;
    for (int i = 1; i < threads; i++) {
        CHECK_EQ(pthread_create(&others[i], NULL, play, &players[i]), 0);
    }
    play(&players[0]);
    for (int i = 1; i < threads; i++) {
        pthread_join(others[i], NULL);
    }
    if (players[0].rank == 0) {
        printf("%d thread(s), round %d: %ld KiB resident, %d descriptors\n", threads,
               players[0].round, resident_kib(), open_descriptors());
    }
}

int main(int argc, char **argv) {
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    double seconds = argc > 1 ? atof(argv[1]) : 2;
    Player players[THREADS];
    for (int i = 0; i < THREADS; i++) {
        players[i] = (Player){.seed = (argc > 2 ? (unsigned)atoi(argv[2]) : 1) * THREADS + i,
                              .rank = rank_in(MPI_COMM_WORLD),
                              .size = size_of(MPI_COMM_WORLD)};
        MPI_Comm_dup(MPI_COMM_WORLD, &players[i].comm);
    }
    for (int quarter = 0; quarter < 4; quarter++) {
        play_for(seconds / 4, players, quarter % 2 ? THREADS : 1);
    }
    for (int i = 0; i < THREADS; i++) {
        MPI_Comm_free(&players[i].comm);
    }
    MPI_Finalize();
    return 0;
}
