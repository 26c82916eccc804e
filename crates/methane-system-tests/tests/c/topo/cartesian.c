// Cartesian topologies and their queries.
//
// ranks: 7

#include "check.h"

static void dims(void) {
    int cube[3] = {0}, partly[3] = {0, 3, 0};
    CHECK_OK(MPI_Dims_create(16, 3, cube));
    CHECK(cube[0] == 4 && cube[1] == 2 && cube[2] == 2);
    CHECK_OK(MPI_Dims_create(216, 3, partly));
    CHECK(partly[0] == 9 && partly[1] == 3 && partly[2] == 8);
    CHECK_OK(MPI_Dims_create(1, 0, NULL));
    CHECK_CLASS(MPI_Dims_create(7, 2, (int[]){0, 3}), MPI_ERR_DIMS);
    CHECK_CLASS(MPI_Dims_create(6, 2, (int[]){0, -3}), MPI_ERR_DIMS);
}

// On 2 open rows of 3 periodic columns.
static void queries(MPI_Comm grid) {
    int me = rank_in(grid), kind, count, sizes[2], periods[2], at[2], rank, source, destination;
    MPI_Topo_test(grid, &kind);
    MPI_Cartdim_get(grid, &count);
    CHECK(kind == MPI_CART && count == 2);
    CHECK_OK(MPI_Cart_get(grid, 2, sizes, periods, at));
    CHECK(sizes[0] == 2 && sizes[1] == 3 && !periods[0] && periods[1]);
    CHECK(at[0] == me / 3 && at[1] == me % 3);
    CHECK_OK(MPI_Cart_coords(grid, 5, 2, at));
    CHECK(at[0] == 1 && at[1] == 2);
    CHECK_OK(MPI_Cart_rank(grid, (int[]){1, -5}, &rank));
    CHECK_EQ(rank, 4);

    MPI_Cart_shift(grid, 0, 1, &source, &destination);
    CHECK_EQ(source, me < 3 ? MPI_PROC_NULL : me - 3);
    CHECK_EQ(destination, me < 3 ? me + 3 : MPI_PROC_NULL);
    MPI_Cart_shift(grid, 1, -4, &source, &destination);
    CHECK_EQ(source, me / 3 * 3 + (me + 1) % 3);
    CHECK_EQ(destination, me / 3 * 3 + (me + 2) % 3);

    CHECK_CLASS(MPI_Cart_rank(grid, (int[]){2, 0}, &rank), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Cart_coords(grid, 6, 2, at), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Cart_coords(grid, 0, 1, at), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Cart_shift(grid, 2, 1, &source, &destination), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Graphdims_get(grid, &count, &count), MPI_ERR_TOPOLOGY);
}

static void slices(MPI_Comm grid) {
    MPI_Comm row, point;
    int me = rank_in(grid), sum, size, periodic, at, count;
    CHECK_OK(MPI_Cart_sub(grid, (int[]){0, 1}, &row));
    MPI_Allreduce(&me, &sum, 1, MPI_INT, MPI_SUM, row);
    CHECK_EQ(sum, me < 3 ? 3 : 12);
    MPI_Cart_get(row, 1, &size, &periodic, &at);
    CHECK(size == 3 && periodic && at == me % 3);
    CHECK_OK(MPI_Cart_sub(row, (int[]){0}, &point));
    MPI_Cartdim_get(point, &count);
    CHECK(count == 0 && size_of(point) == 1);
    MPI_Comm_free(&row);
    MPI_Comm_free(&point);
}

int main(void) {
    MPI_Init(NULL, NULL);
    return_errors();
    dims();

    MPI_Comm world = MPI_COMM_WORLD, grid, copy;
    const int sizes[] = {2, 3}, periods[] = {0, 1};
    int mapped, kind;
    MPI_Topo_test(world, &kind);
    CHECK_EQ(kind, MPI_UNDEFINED);
    CHECK_CLASS(MPI_Cart_create(world, 2, (int[]){4, 2}, periods, 0, &grid), MPI_ERR_ARG);
    CHECK(grid == MPI_COMM_NULL);
    CHECK_CLASS(MPI_Cart_create(world, 2, (int[]){-2, -2}, periods, 0, &grid), MPI_ERR_DIMS);
    CHECK_OK(MPI_Cart_map(world, 2, sizes, periods, &mapped));
    CHECK_OK(MPI_Cart_create(world, 2, sizes, periods, 1, &grid));
    if (rank_in(world) == 6) {
        CHECK(grid == MPI_COMM_NULL && mapped == MPI_UNDEFINED);
        return MPI_Finalize();
    }
    CHECK_EQ(rank_in(grid), mapped);
    MPI_Comm_dup(grid, &copy);
    MPI_Comm_free(&grid);
    queries(copy);
    slices(copy);
    MPI_Comm_free(&copy);
    return MPI_Finalize();
}
