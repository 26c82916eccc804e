// Seeded nestings of every constructor, against a model of plain arrays.
//
// ranks: 7

#include "members.h"

enum { RANKS = 7, SEEDS = 40, DEPTH = 7 };

// Ranks in the world.
typedef struct {
    int count, at[RANKS];
} List;

// The remote list of an intracommunicator is empty.
typedef struct {
    MPI_Comm comm;
    List local, remote;
} Model;

static int me;
static unsigned stage;

// A number below `bound` that every rank draws alike at this stage.
static int draw(int subject, int bound) {
    unsigned bits = (stage * 64 + subject) * 0x9e3779b1u;
    return (int)(((bits ^ bits >> 15) * 0x85ebca6bu >> 16) % bound);
}

static int colour_of(int rank) {
    return draw(rank, 10) == 0 ? MPI_UNDEFINED : draw(rank, 10) / 8;
}

static int key_of(int rank) {
    return draw(rank + 8, 3);
}

static void append(List *list, int rank) {
    list->at[list->count++] = rank;
}

static List with_colour(List all, int colour) {
    List chosen = {0};
    for (int key = 0; key < 3 && colour != MPI_UNDEFINED; key++) {
        for (int i = 0; i < all.count; i++) {
            if (colour_of(all.at[i]) == colour && key_of(all.at[i]) == key) {
                append(&chosen, all.at[i]);
            }
        }
    }
    return chosen;
}

static List every_other(List all, int first, int end) {
    List chosen = {0};
    for (int i = first; i < end; i += 2) {
        append(&chosen, all.at[i]);
    }
    return chosen;
}

static Model duplicate(Model old) {
    MPI_Request request;
    MPI_Comm_idup(old.comm, &old.comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return old;
}

static Model divide(Model old) {
    int is_inter = old.remote.count > 0, call = draw(20, is_inter ? 2 : 4);
    int colour = is_inter && call == 1 ? 0 : colour_of(me);
    Model new = {MPI_COMM_NULL, with_colour(old.local, colour), with_colour(old.remote, colour)};
    MPI_Group group = world_ranks(new.local.count, new.local.at);
    if (call == 0) {
        MPI_Comm_split(old.comm, colour, key_of(me), &new.comm);
    } else if (call == 1) {
        MPI_Comm_create(old.comm, group, &new.comm);
    } else if (call == 2) {
        MPI_Comm_create_group(old.comm, group, 0, &new.comm);
    } else {
        MPI_Comm_create_from_group(group, "part", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &new.comm);
    }
    MPI_Group_free(&group);
    int is_in = colour != MPI_UNDEFINED && colour == colour_of(me);
    CHECK_EQ(new.comm != MPI_COMM_NULL, is_in && (!is_inter || new.remote.count > 0));
    return new;
}

static Model split_by_type(Model old) {
    MPI_Comm_split_type(old.comm, OMPI_COMM_TYPE_CLUSTER, 0, MPI_INFO_NULL, &old.comm);
    return old;
}

static Model merge(Model old) {
    int high = old.local.at[0] < old.remote.at[0];
    Model new = {.local = high ? old.remote : old.local};
    List second = high ? old.local : old.remote;
    for (int i = 0; i < second.count; i++) {
        append(&new.local, second.at[i]);
    }
    MPI_Intercomm_merge(old.comm, high, &new.comm);
    return new;
}

static Model join_halves(Model old) {
    int side = rank_in(old.comm) % 2, size = old.local.count;
    Model new = {.local = every_other(old.local, side, size),
                 .remote = every_other(old.local, !side, size)};
    MPI_Group own = world_ranks(new.local.count, new.local.at);
    MPI_Group other = world_ranks(new.remote.count, new.remote.at);
    if (draw(20, 2)) {
        MPI_Intercomm_create_from_groups(own, 0, other, 0, "halves", MPI_INFO_NULL,
                                         MPI_ERRORS_ARE_FATAL, &new.comm);
    } else {
        MPI_Comm half;
        MPI_Comm_create(old.comm, own, &half);
        MPI_Intercomm_create(half, 0, old.comm, !side, 0, &new.comm);
        MPI_Comm_free(&half);
    }
    MPI_Group_free(&own);
    MPI_Group_free(&other);
    return new;
}

static Model take_column(Model old) {
    int rows = old.local.count / 2, rank = rank_in(old.comm);
    Model new = {.comm = MPI_COMM_NULL, .local = every_other(old.local, rank % 2, 2 * rows)};
    MPI_Comm grid;
    MPI_Cart_create(old.comm, 2, (int[]){rows, 2}, (int[]){0, 1}, 0, &grid);
    CHECK_EQ(grid != MPI_COMM_NULL, rank < 2 * rows);
    if (grid != MPI_COMM_NULL) {
        MPI_Cart_sub(grid, (int[]){1, 0}, &new.comm);
        MPI_Comm_free(&grid);
    }
    return new;
}

static Model make_graph(Model old) {
    const int zeros[RANKS] = {0}, one[] = {1};
    int call = draw(20, 3);
    if (call == 0) {
        MPI_Graph_create(old.comm, --old.local.count, zeros, zeros, 0, &old.comm);
    } else if (call == 1) {
        MPI_Dist_graph_create(old.comm, 1, zeros, one, one, one, MPI_INFO_NULL, 0, &old.comm);
    } else {
        MPI_Dist_graph_create_adjacent(old.comm, 0, zeros, one, 0, zeros, one, MPI_INFO_NULL, 0,
                                       &old.comm);
    }
    return old;
}

static Model step(Model old) {
    Model (*const on_inter[])(Model) = {duplicate, divide, split_by_type, merge, merge};
    Model (*const on_intra[])(Model) = {duplicate,   divide,      divide,     split_by_type,
                                        join_halves, take_column, make_graph, join_halves};
    if (old.remote.count > 0) {
        return on_inter[draw(21, LENGTH(on_inter))](old);
    }
    return on_intra[draw(21, old.local.count > 1 ? LENGTH(on_intra) : 4)](old);
}

int main(void) {
    MPI_Init(NULL, NULL);
    me = rank_in(MPI_COMM_WORLD);
    for (int seed = 0; seed < SEEDS; seed++) {
        Model model = {.local = {RANKS, {0, 1, 2, 3, 4, 5, 6}}};
        MPI_Comm_dup(MPI_COMM_WORLD, &model.comm);
        for (int depth = 0; model.comm != MPI_COMM_NULL; depth++) {
            const List *peers = model.remote.count > 0 ? &model.remote : &model.local;
            check_members(group_of(model.comm), model.local.count, model.local.at);
            check_comm(model.comm, peers->count, peers->at);
            MPI_Comm parent = model.comm;
            stage = seed * DEPTH + depth;
            model = depth < DEPTH ? step(model) : (Model){.comm = MPI_COMM_NULL};
            MPI_Comm_free(&parent);
        }
    }
    return MPI_Finalize();
}
