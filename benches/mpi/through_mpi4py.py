"""Common calls as a Python program makes them, with arguments and output as in measure.h."""

import statistics
import sys
import time
from array import array
from collections.abc import Callable

from mpi4py import MPI

SAMPLES = 5
LAST_WARM_BATCH = 512
WARM_SECONDS = 0.2
WORLD = MPI.COMM_WORLD
RANK = WORLD.Get_rank()
PEER = 1 - RANK


def time_batch(step: Callable[[], None], iterations: int) -> float:
    WORLD.Barrier()
    start = time.perf_counter()
    for _ in range(iterations):
        step()
    return float(WORLD.allreduce(time.perf_counter() - start, MPI.MAX))


def warm_up(step: Callable[[], None]) -> None:
    seconds, batch = 0.0, 1
    while batch <= LAST_WARM_BATCH and seconds < WARM_SECONDS:
        seconds += time_batch(step, batch)
        batch *= 2


def measure(name: str, step: Callable[[], None], correct: Callable[[], bool]) -> None:
    seconds, wanted = float(sys.argv[2]), "".join(sys.argv[3:])
    if wanted not in name:
        return
    warm_up(step)
    iterations = 1
    while time_batch(step, iterations) < seconds / SAMPLES / 2:
        iterations *= 2
    batch = statistics.median(time_batch(step, iterations) for _ in range(SAMPLES))
    if not correct():
        sys.exit(f"{name}: wrong data")
    if RANK == 0:
        print(f"{name}\t{1e6 * batch / iterations:.7g}\tus", flush=True)


def measure_size(count: int) -> None:
    def doubles(value: float) -> "array[float]":
        return array("d", [value]) * count

    own, inbox, total = doubles(RANK + 1), doubles(0), doubles(0)
    expected = doubles(PEER + 1)
    unpickled = [doubles(0)]

    def round_trip() -> None:
        if RANK == 0:
            WORLD.Send(own, PEER)
        WORLD.Recv(inbox, PEER)
        if RANK == 1:
            WORLD.Send(own, PEER)

    def exchange_objects() -> None:
        unpickled[0] = WORLD.sendrecv(own, PEER, source=PEER)

    def allreduce() -> None:
        WORLD.Allreduce(own, total)

    size = count * own.itemsize
    measure(f"round trip {size}", round_trip, lambda: inbox == expected)
    measure(f"pickled {size}", exchange_objects, lambda: unpickled[0] == expected)
    measure(f"allreduce {size}", allreduce, lambda: total == doubles(3))


if __name__ == "__main__":
    if WORLD.Get_size() != 2:
        sys.exit("this needs two ranks")
    for count in (1, 125, 12501, 131072):
        measure_size(count)
