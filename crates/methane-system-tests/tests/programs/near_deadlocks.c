// Jobs of two ranks that look stuck for a while, and then finish. The argument names one.

#include "check.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

static int me;

// About twice as long as it takes to confirm a deadlock with no delay.
static void linger(void) { sleep(2); }

static void send_to_other(void) { MPI_Send(&me, 1, MPI_INT, 1 - me, 0, MPI_COMM_WORLD); }

static int receive_from_other(void) {
    int value;
    MPI_Recv(&value, 1, MPI_INT, 1 - me, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return value;
}

// Rank 1 waits for rank 0, which does something else first.
static void after(void (*first)(void)) {
    if (me == 0) {
        first();
        send_to_other();
    } else {
        receive_from_other();
    }
}

static void computing(void) { after(linger); }

static void *send_late(void *unused) {
    linger();
    send_to_other();
    return unused;
}

static void late_thread(void) {
    pthread_t thread;
    if (me == 0) {
        CHECK_EQ(pthread_create(&thread, NULL, send_late, NULL), 0);
        receive_from_other();
        CHECK_EQ(pthread_join(thread, NULL), 0);
    } else {
        receive_from_other();
        send_to_other();
    }
}

static int query(void *state, MPI_Status *status) {
    (void)state;
    return MPI_Status_set_cancelled(status, 0);
}

static int release(void *state) {
    (void)state;
    return MPI_SUCCESS;
}

static int cancel(void *state, int is_complete) {
    (void)is_complete;
    return release(state);
}

static void *complete_late(void *request) {
    linger();
    MPI_Grequest_complete(*(const MPI_Request *)request);
    return NULL;
}

static void wait_for_own_request(void) {
    pthread_t thread;
    MPI_Request request;
    MPI_Grequest_start(query, release, cancel, NULL, &request);
    MPI_Request copy = request;
    CHECK_EQ(pthread_create(&thread, NULL, complete_late, &copy), 0);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQ(pthread_join(thread, NULL), 0);
}

static void generalized_request(void) { after(wait_for_own_request); }

static void poll_and_give_up(void) {
    int flag;
    for (double end = MPI_Wtime() + 2; MPI_Wtime() < end; usleep(10000)) {
        MPI_Iprobe(1, 0, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
    }
}

static void polling(void) { after(poll_and_give_up); }

// Rank 1 is stopped after it has told of its wait, so rank 0's message stays on its way.
static void message_in_flight(void) {
    int pid = getpid();
    MPI_Bcast(&pid, 1, MPI_INT, 1, MPI_COMM_WORLD);
    if (me == 1) {
        receive_from_other();
        send_to_other();
        return;
    }
    usleep(600000);
    CHECK_EQ(kill(pid, SIGSTOP), 0);
    if (fork() == 0) {
        linger();
        _exit(kill(pid, SIGCONT));
    }
    send_to_other();
    receive_from_other();
}

// Each rank stalls in turn, so the launcher often holds a stall of both.
static void slow_rally(void) {
    for (int turn = 0; turn < 6; turn++) {
        if (turn % 2 == me) {
            usleep(300000);
            send_to_other();
        } else {
            receive_from_other();
        }
    }
}

static void wait_at_port(void) {
    char port[MPI_MAX_PORT_NAME];
    MPI_Comm visitor;
    MPI_Open_port(MPI_INFO_NULL, port);
    puts(port);
    MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &visitor);
}

// Nobody comes, so this one lasts until its time limit.
static void open_port(void) { after(wait_at_port); }

static const struct {
    const char *name;
    void (*run)(void);
    int is_threaded;
} cases[] = {
    {"computing", computing, 0},
    {"late_thread", late_thread, 1},
    {"generalized_request", generalized_request, 0},
    {"polling", polling, 0},
    {"message_in_flight", message_in_flight, 0},
    {"slow_rally", slow_rally, 0},
    {"open_port", open_port, 0},
};

int main(int argc, char **argv) {
    CHECK_EQ(argc, 2);
    for (int i = 0; i < LENGTH(cases); i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            int level = cases[i].is_threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
            MPI_Init_thread(NULL, NULL, level, &level);
            MPI_Comm_rank(MPI_COMM_WORLD, &me);
            cases[i].run();
            return MPI_Finalize();
        }
    }
    FAIL("there is no case %s", argv[1]);
}
