"""Each rank writes its columns of an HDF5 data set, collectively, and all read the whole back."""

import h5py
import numpy
from mpi4py import MPI

world = MPI.COMM_WORLD
rank, size = world.Get_rank(), world.Get_size()
whole = numpy.arange(256 * 64 * size).reshape(256, 64 * size)

with h5py.File("columns.h5", "w", driver="mpio", comm=world) as file:
    dataset = file.create_dataset("data", whole.shape, dtype="i8", chunks=(64, 64))
    with dataset.collective:
        dataset[:, rank::size] = whole[:, rank::size]

with h5py.File("columns.h5", "r", driver="mpio", comm=world) as file:
    found = file["data"][:]

agreeing = world.allreduce(int(numpy.array_equal(found, whole)))
if rank == 0 and agreeing == size:
    print("answer:", size, found.sum())
