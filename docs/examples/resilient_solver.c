// A solver that outlives its ranks. It finds the steady temperatures along a rod by Jacobi's
// method. When a rank dies, the survivors shrink their communicator, spawn a replacement, and go on
// from the last checkpoint. Each argument kills a rank at a step:
//
//     mpicc resilient_solver.c -o resilient_solver -lm
//     mpiexec --with-ft ulfm -n 4 ./resilient_solver 2@130 0@420

#include <math.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

enum { POINTS = 12, STEPS = 600, STEPS_PER_CHECKPOINT = 50 };

static const double HOT_END = 100.0;

// Every rank keeps the whole checkpoint, so any survivor can give it to a replacement.
struct checkpoint {
    int step;
    int repairs;
    double temperatures[POINTS];
};

static void die_if_asked(char **arguments, int rank, int step, int repairs) {
    for (int i = 0; arguments[i] != NULL; i++) {
        int victim, when;
        if (i == repairs && sscanf(arguments[i], "%d@%d", &victim, &when) == 2 && victim == rank &&
            when == step) {
            raise(SIGKILL);
        }
    }
}

// Computes the next checkpoint in place, and says whether every call succeeded here.
static int advance(MPI_Comm comm, struct checkpoint *state, char **arguments) {
    int rank, size;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    int count = POINTS / size;
    int left = rank > 0 ? rank - 1 : MPI_PROC_NULL;
    int right = rank < size - 1 ? rank + 1 : MPI_PROC_NULL;

    // This rank's points, between those of its neighbours or the ends of the rod.
    double own[POINTS + 2] = {0};
    memcpy(own + 1, state->temperatures + rank * count, count * sizeof(double));
    own[count + 1] = HOT_END;
    for (int end = state->step + STEPS_PER_CHECKPOINT; state->step < end; state->step++) {
        die_if_asked(arguments, rank, state->step, state->repairs);
        if (MPI_Sendrecv(&own[1], 1, MPI_DOUBLE, left, 0, &own[count + 1], 1, MPI_DOUBLE, right, 0,
                         comm, MPI_STATUS_IGNORE) != MPI_SUCCESS ||
            MPI_Sendrecv(&own[count], 1, MPI_DOUBLE, right, 0, &own[0], 1, MPI_DOUBLE, left, 0,
                         comm, MPI_STATUS_IGNORE) != MPI_SUCCESS) {
            return 0;
        }
        double before = own[0];
        for (int i = 1; i <= count; i++) {
            double mean = (before + own[i + 1]) / 2;
            before = own[i];
            own[i] = mean;
        }
    }
    return MPI_Allgather(own + 1, count, MPI_DOUBLE, state->temperatures, count, MPI_DOUBLE,
                         comm) == MPI_SUCCESS;
}

// Makes one communicator of the survivors and then their replacements, who get the checkpoint.
static MPI_Comm reunite(MPI_Comm inter, int is_replacement, struct checkpoint *state) {
    MPI_Comm comm;
    MPI_Intercomm_merge(inter, is_replacement, &comm);
    MPI_Comm_free(&inter);
    MPI_Bcast(state, sizeof *state, MPI_BYTE, 0, comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    return comm;
}

// To keep the example short, a further death during a repair ends the job.
static MPI_Comm repair(MPI_Comm broken, struct checkpoint *state, char **argv) {
    MPI_Comm survivors, inter;
    int size, left;
    MPIX_Comm_shrink(broken, &survivors);
    MPI_Comm_set_errhandler(survivors, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_size(broken, &size);
    MPI_Comm_size(survivors, &left);
    MPI_Comm_spawn(argv[0], argv + 1, size - left, MPI_INFO_NULL, 0, survivors, &inter,
                   MPI_ERRCODES_IGNORE);
    MPI_Comm_free(&survivors);
    MPI_Comm_free(&broken);
    state->repairs++;
    return reunite(inter, 0, state);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    struct checkpoint state = {0};
    MPI_Comm parent, comm;
    MPI_Comm_get_parent(&parent);
    if (parent == MPI_COMM_NULL) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    } else {
        comm = reunite(parent, 1, &state);
    }
    int rank, size;
    MPI_Comm_size(comm, &size);
    if (POINTS % size != 0) {
        fprintf(stderr, "the number of ranks must divide %d\n", POINTS);
        MPI_Abort(comm, 2);
    }

    while (state.step < STEPS) {
        struct checkpoint next = state;
        int succeeded = advance(comm, &next, argv + 1);
        if (!succeeded) {
            // Others may be waiting for this rank, and not for the dead one.
            MPIX_Comm_revoke(comm);
        }
        if (MPIX_Comm_agree(comm, &succeeded) == MPI_SUCCESS && succeeded) {
            state = next;
        } else {
            comm = repair(comm, &state, argv);
        }
    }

    // The exact answer is a straight line.
    double error = 0;
    for (int i = 0; i < POINTS; i++) {
        error = fmax(error, fabs(state.temperatures[i] - HOT_END * (i + 1) / (POINTS + 1)));
    }
    MPI_Comm_rank(comm, &rank);
    if (rank == 0) {
        printf("%d ranks, %d repairs, greatest error %.3e\n", size, state.repairs, error);
    }
    MPI_Comm_free(&comm);
    MPI_Finalize();
    return error > 1e-4;
}
