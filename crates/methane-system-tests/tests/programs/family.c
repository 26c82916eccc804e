// Spawns two of itself, on the hosts that a second argument names. The first says what they do:
//
//   linger    disconnect, finalise, and speak only after their parents have had time to end
//   at_exit   linger, while their parents finalise in an exit handler from before MPI_Init
//   stay      stay connected, and speak just before they finalise
//   descend   spawn a child of their own, which lingers
//   exit      rank 1 exits with 3 while the parents wait for it; likewise abort, and kill
//   orphan    give their process ids to the root, which prints them and is killed
//   late      rank 1 returns 4 after disconnecting and finalising

#include <signal.h>
#include <unistd.h>

#include "processes/worlds.h"

static void fail_as_asked(const char *mode) {
    if (strcmp(mode, "exit") == 0) {
        exit(3);
    } else if (strcmp(mode, "abort") == 0) {
        MPI_Abort(MPI_COMM_WORLD, 7);
    } else if (strcmp(mode, "kill") == 0) {
        raise(SIGKILL);
    }
}

static int child(MPI_Comm parent, const char *program, const char *mode) {
    int rank = rank_in(MPI_COMM_WORLD), parents, length;
    MPI_Comm_remote_size(parent, &parents);
    talk_across(parent, parents);
    if (rank == 1) {
        fail_as_asked(mode);
    }
    if (strcmp(mode, "orphan") == 0) {
        int pid = getpid();
        MPI_Send(&pid, 1, MPI_INT, 0, 0, parent);
        pause();
    }
    MPI_Barrier(parent);
    if (strcmp(mode, "descend") == 0) {
        MPI_Comm children = spawn(program, "linger", 1, MPI_COMM_WORLD);
        talk_across(children, 1);
        MPI_Barrier(children);
        MPI_Comm_disconnect(&children);
    }
    if (strcmp(mode, "stay") == 0) {
        usleep(200000);
        fclose(fopen("children-were-here", "w"));
        return MPI_Finalize();
    }
    char host[MPI_MAX_PROCESSOR_NAME];
    MPI_Get_processor_name(host, &length);
    MPI_Comm_disconnect(&parent);
    MPI_Finalize();
    usleep(200000);
    printf("child %d on %s\n", rank, host);
    return strcmp(mode, "late") == 0 && rank == 1 ? 4 : 0;
}

static void leave_orphans(MPI_Comm children) {
    for (int rank = 0; rank < 2; rank++) {
        int pid;
        MPI_Recv(&pid, 1, MPI_INT, rank, 0, children, MPI_STATUS_IGNORE);
        printf("%d\n", pid);
    }
    fflush(stdout);
    raise(SIGKILL);
}

static void finalize_if_need_be(void) {
    int is_finalized;
    MPI_Finalized(&is_finalized);
    if (!is_finalized) {
        MPI_Finalize();
    }
}

int main(int argc, char **argv) {
    int finalizes_at_exit = strcmp(argv[1], "at_exit") == 0;
    if (finalizes_at_exit) {
        atexit(finalize_if_need_be);
    }
    MPI_Init(&argc, &argv);
    if (parent_comm() != MPI_COMM_NULL) {
        return child(parent_comm(), argv[0], argv[1]);
    }
    MPI_Comm children;
    MPI_Info info = hint("host", argc > 2 ? argv[2] : " ");
    MPI_Comm_spawn(argv[0], argv + 1, 2, info, 0, MPI_COMM_WORLD, &children, MPI_ERRCODES_IGNORE);
    MPI_Info_free(&info);
    talk_across(children, 2);
    if (strcmp(argv[1], "orphan") == 0 && rank_in(children) == 0) {
        leave_orphans(children);
    }
    MPI_Barrier(children);
    int stays = strcmp(argv[1], "stay") == 0;
    if (!stays) {
        MPI_Comm_disconnect(&children);
    }
    if (!finalizes_at_exit) {
        MPI_Finalize();
    }
    return stays && access("children-were-here", F_OK) != 0;
}
