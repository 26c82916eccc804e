// The floor: a stand-in for MPI with no matching and no checks, and only the calls that the
// benchmarks make.
//
// It takes on trust what is true of them. Messages pass between two ranks, and are received in the
// order and at the length that they were sent. A collective's blocks are equal and lie end to end,
// and every reduction is a sum. One-sided operations reach the start of the other rank's window.

#ifndef FLOOR_MPI_H
#define FLOOR_MPI_H

#include <stddef.h>

#define FLOOR

typedef int MPI_Comm, MPI_Group, MPI_Request, MPI_Win;
typedef ptrdiff_t MPI_Aint;

// A datatype is its size.
typedef size_t MPI_Datatype;
#define MPI_BYTE sizeof(char)
#define MPI_LONG sizeof(long)
#define MPI_DOUBLE sizeof(double)

enum { MPI_COMM_WORLD, MPI_REQUEST_NULL };

// Handles stand for nothing.
#define MPI_Comm_group(comm, group) (*(group) = 0)
#define MPI_Group_excl(group, n, excluded, rest) (*(rest) = (group))
#define MPI_Group_free(group) (void)(group)
#define MPI_Comm_free(comm) (void)(comm)
#define MPI_Request_free(request) (void)(request)
#define MPI_Dist_graph_create_adjacent(comm, n, from, weights, m, to, others, info, reorder, made) \
    ((void)(to), (void)(weights), *(made) = (comm))

void floor_send(const void *from, size_t length);
void floor_receive(void *to, size_t length);
void floor_exchange(const void *from, void *to, size_t length);
void floor_start_send(const void *from, size_t length);
void floor_start_receive(void *to, size_t length);
void floor_finish_all(void);

#define MPI_Send(from, n, type, ...) floor_send(from, (n) * (type))
#define MPI_Recv(to, n, type, ...) floor_receive(to, (n) * (type))
#define MPI_Sendrecv(from, n, type, peer, tag, to, ...) floor_exchange(from, to, (n) * (type))
#define MPI_Isend(from, n, type, peer, tag, comm, request) \
    ((void)(request), floor_start_send(from, (n) * (type)))
#define MPI_Irecv(to, n, type, peer, tag, comm, request) \
    ((void)(request), floor_start_receive(to, (n) * (type)))
#define MPI_Waitall(...) floor_finish_all()

typedef enum {
    FLOOR_BARRIER,
    FLOOR_BCAST,
    FLOOR_GATHER,
    FLOOR_SCATTER,
    FLOOR_ALLGATHER,
    FLOOR_ALLTOALL,
    FLOOR_REDUCE,
    FLOOR_ALLREDUCE,
    FLOOR_REDUCE_SCATTER,
    FLOOR_SCAN,
    FLOOR_EXSCAN,
} FloorCollective;

// `length` is the bytes in one block.
void floor_collective(FloorCollective which, const void *from, void *to, size_t length, int root);

#define MPI_Barrier(comm) floor_collective(FLOOR_BARRIER, NULL, NULL, 0, 0)
#define MPI_Bcast(buffer, n, type, root, comm) \
    floor_collective(FLOOR_BCAST, buffer, buffer, (n) * (type), root)
#define MPI_Gather(from, n, type, to, m, other, root, comm) \
    floor_collective(FLOOR_GATHER, from, to, (n) * (type), root)
#define MPI_Gatherv(from, n, type, to, counts, starts, other, root, comm) \
    floor_collective(FLOOR_GATHER, from, to, (n) * (type), root)
#define MPI_Scatter(from, m, other, to, n, type, root, comm) \
    floor_collective(FLOOR_SCATTER, from, to, (n) * (type), root)
#define MPI_Scatterv(from, counts, starts, other, to, n, type, root, comm) \
    floor_collective(FLOOR_SCATTER, from, to, (n) * (type), root)
#define MPI_Allgather(from, n, type, to, ...) \
    floor_collective(FLOOR_ALLGATHER, from, to, (n) * (type), 0)
#define MPI_Allgatherv MPI_Allgather
#define MPI_Alltoall(from, n, type, to, ...) \
    floor_collective(FLOOR_ALLTOALL, from, to, (n) * (type), 0)
#define MPI_Alltoallv(from, counts, starts, type, to, ...) \
    MPI_Alltoall(from, *(counts), type, to, 0)
#define MPI_Alltoallw(from, counts, starts, types, to, ...) \
    MPI_Alltoall(from, *(counts), *(types), to, 0)
#define MPI_Reduce(from, to, n, type, op, root, comm) \
    floor_collective(FLOOR_REDUCE, from, to, (n) * (type), root)
#define MPI_Allreduce(from, to, n, type, ...) \
    floor_collective(FLOOR_ALLREDUCE, from, to, (n) * (type), 0)
#define MPI_Reduce_scatter_block(from, to, n, type, ...) \
    floor_collective(FLOOR_REDUCE_SCATTER, from, to, (n) * (type), 0)
#define MPI_Reduce_scatter(from, to, counts, type, ...) \
    MPI_Reduce_scatter_block(from, to, *(counts), type, 0)
#define MPI_Scan(from, to, n, type, ...) floor_collective(FLOOR_SCAN, from, to, (n) * (type), 0)
#define MPI_Exscan(from, to, n, type, ...) floor_collective(FLOOR_EXSCAN, from, to, (n) * (type), 0)

// On a ring of two, each rank's only neighbour is the other.
#define MPI_Neighbor_alltoall(from, n, type, to, ...) floor_exchange(from, to, (n) * (type))
#define MPI_Neighbor_allgather MPI_Neighbor_alltoall
#define MPI_Neighbor_allgatherv MPI_Neighbor_alltoall
#define MPI_Neighbor_alltoallv(from, counts, starts, type, to, ...) \
    floor_exchange(from, to, *(counts) * (type))
#define MPI_Neighbor_alltoallw(from, counts, starts, types, to, ...) \
    floor_exchange(from, to, *(counts) * *(types))

typedef enum {
    FLOOR_NOTHING,
    FLOOR_PUT,
    FLOOR_GET,
    FLOOR_ACCUMULATE,
    FLOOR_FETCH_AND_ADD,
    FLOOR_SWAP_IF_ZERO,
} FloorAccess;

void floor_create_window(void *memory);
void *floor_allocate_window(size_t length);
void floor_access(FloorAccess which, void *local, size_t length, long *fetched);
void floor_flush(void);
void floor_fence(void);
void floor_complete(void);
void floor_await_completion(void);

#define MPI_Win_create(memory, length, unit, info, comm, window) \
    (*(window) = 0, floor_create_window(memory))
#define MPI_Win_allocate(length, unit, info, comm, memory, window) \
    (*(window) = 0, *(memory) = floor_allocate_window(length))
#define MPI_Win_free(window) MPI_Barrier(MPI_COMM_WORLD)
#define MPI_Put(from, n, type, ...) floor_access(FLOOR_PUT, from, (n) * (type), NULL)
#define MPI_Get(to, n, type, ...) floor_access(FLOOR_GET, to, (n) * (type), NULL)
#define MPI_Accumulate(from, n, type, ...) floor_access(FLOOR_ACCUMULATE, from, (n) * (type), NULL)
#define MPI_Fetch_and_op(from, fetched, type, ...) \
    floor_access(FLOOR_FETCH_AND_ADD, from, type, fetched)
#define MPI_Compare_and_swap(from, zero, fetched, type, ...) \
    ((void)(zero), floor_access(FLOOR_SWAP_IF_ZERO, from, type, fetched))

// An epoch does all its work as it closes.
#define MPI_Win_lock(...) (void)0
#define MPI_Win_post(...) (void)0
#define MPI_Win_start(...) (void)0
#define MPI_Win_flush(...) floor_flush()
#define MPI_Win_unlock(...) floor_flush()
#define MPI_Win_fence(...) floor_fence()
#define MPI_Win_complete(...) floor_complete()
#define MPI_Win_wait(...) floor_await_completion()

#endif
