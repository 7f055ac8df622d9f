"""Reduction over a Python object, mpi4py and `init`."""

import copy
import pickle
import queue
import select
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import coco_data
import pytest
from batches import per_image, run_python
from programs import needs_mpi

import metrikos

needs_mpich = pytest.mark.skipif("MPICH" not in metrikos.mpi_version(), reason="needs MPICH")


class Queues:
    """A transport between threads."""

    def __init__(self, rank, boxes):
        self.rank, self.size, self.boxes = rank, len(boxes), boxes

    @classmethod
    def group(cls, size):
        boxes = [[queue.SimpleQueue() for _ in range(size)] for _ in range(size)]
        return [cls(rank, boxes) for rank in range(size)]

    def exchange(self, parcels, deadline):
        for peer, parcel in enumerate(parcels):
            self.boxes[peer][self.rank].put(parcel)
        own = self.boxes[self.rank]
        while absent := [peer for peer, box in enumerate(own) if box.empty()]:
            deadline.check(absent)
            deadline.pause()
        return [box.get() for box in own]


def test_any_object_can_carry_the_exchange(tmp_path):
    truth, results = coco_data.make(4)
    detections, truths = per_image(truth, results)
    files = coco_data.write_both(tmp_path, truth, results)

    def on_rank(transport):
        own = [slice(9), slice(0), slice(7, None)][transport.rank]
        metric = metrikos.MeanAveragePrecision(box_format="xywh")
        metric.update(detections[own], truths[own])
        with metrikos.using(transport):
            with metrikos.local():
                assert metric.compute().images == len(truths[own])
                assert metric.compute(transport).ranks == 3
            metric.save(tmp_path / "state")
            return metric.compute().stats, metrikos.score_coco(*files).stats

    with ThreadPoolExecutor(3) as pool:
        answers = [stats for pair in pool.map(on_rank, Queues.group(3)) for stats in pair]
    resumed = metrikos.MeanAveragePrecision(box_format="xywh")
    resumed.load(tmp_path / "state")
    for stats in [*answers, resumed.compute().stats]:
        assert stats == pytest.approx(coco_data.reference(truth, results).stats, abs=1e-12)


def test_a_timeout_names_the_absent_and_the_group_then_refuses():
    group = metrikos.Communicator(Queues.group(4)[0]).with_timeout(0.05)
    metric = copy.deepcopy(metrikos.Collection("sum", communicator=group))
    metric.update(2)
    with pytest.raises(TimeoutError, match=r"0.05 s for ranks 1-3.*pass Communicator\.none\(\)"):
        metric.compute()
    with pytest.raises(metrikos.CommunicationError, match="out of step"):
        metric.compute()
    assert metric.compute(metrikos.Communicator.none())["sum"] == 2
    with pytest.raises(TypeError, match="several ranks cannot be pickled"):
        pickle.dumps(metric)


def test_a_late_rank_does_not_meet_the_next_epoch(monkeypatch):
    early, late = Queues.group(2)
    metric = metrikos.Collection("sum")
    monkeypatch.setenv("METRIKOS_TIMEOUT", "0.05")
    with pytest.raises(TimeoutError):
        metric.compute(early)
    with pytest.raises(metrikos.CommunicationError, match=r"out of step.*waited 0.05 s"):
        metric.compute(early)
    assert late.boxes[1][0].qsize() == 1


def test_faults_of_a_transport_are_exceptions():
    metric = metrikos.Collection("sum")
    for exchange, error in [
        (lambda *_: 1 / 0, ZeroDivisionError),
        (lambda *_: None, TypeError),
        (lambda *_: ["a", "b"], TypeError),
        (lambda *_: [b""], metrikos.CommunicationError),
    ]:
        transport, reasons = Queues.group(2)[0], []
        transport.exchange, transport.abandon = exchange, reasons.append
        with pytest.raises(error) as caught:
            metric.compute(transport)
        assert reasons == [str(caught.value)]
    for wrong in "world", Queues(2, [[], []]):
        with pytest.raises(metrikos.InputError, match="is not a transport"):
            metric.compute(wrong)


OVER_MPI = """
import numpy as np, pytest
from mpi4py import MPI
import metrikos, metrikos._mpi

world = MPI.COMM_WORLD
scores, target = np.random.default_rng(0).random((2, 30_000))
own = [slice(100), slice(0), slice(100, None)][world.rank]
metric, whole = metrikos.Collection("auroc"), metrikos.Collection("auroc")
metric.update(scores[own], target[own] > 0.5)
whole.update(scores, target > 0.5)
expected = dict(whole.compute(MPI.COMM_SELF))
with pytest.raises(metrikos.InputError, match=r"no communicator was chosen.*metrikos.from_mpi"):
    metric.compute()

metrikos._mpi.LARGEST_MESSAGE = 20_000
assert dict(metric.compute(world)) == expected
assert metric.compute(world.Split(world.rank // 2)).samples == [100, 100, 29_900][world.rank]

group = metrikos.from_mpi(world.Dup())
if world.rank == 0:
    with pytest.raises(metrikos.TimeoutError, match="waited 0.1 s for ranks 1-2"):
        metric.compute(group.with_timeout(0.1))
world.Barrier()
if world.rank != 0:
    with pytest.raises(metrikos.CommunicationError, match="rank . gave up: .*waited 0.1 s"):
        metric.compute(group)
assert dict(metric.compute(world)) == expected

metrikos.init()
assert dict(metric.compute()) == expected
halves = metrikos.Communicator.world().split(world.rank % 2)
assert metric.compute(halves).ranks == 2 - world.rank % 2
"""


@needs_mpi
def test_mpi4py():
    run_python("-m", "mpi4py", "-c", OVER_MPI, ranks=3)


MPI_RESOURCES = """
import pytest
from mpi4py import MPI
import metrikos, metrikos._mpi

world = MPI.COMM_WORLD
metric = metrikos.Collection("sum")
metric.update(1)

for _ in range(2100):  # MPICH has room for 2048 at a time
    own = MPI.COMM_SELF.Dup()
    metric.compute(own)
    own.Free()

both = world.Dup()
group = metrikos.from_mpi(both)
both.Free()
assert metric.compute(group)["sum"] == 2
if world.rank == 0:
    with pytest.raises(metrikos.TimeoutError):
        metric.compute(group.with_timeout(0.05))
world.Barrier()
del group
later = [MPI.COMM_SELF.Dup() for _ in range(3)]
assert not any(comm.Iprobe() for comm in later * 10)

def deadline(seconds):
    return metrikos._native.Deadline(seconds, "compute()", "")

transport = metrikos._mpi.MpiTransport(world, deadline(60))
if world.rank == 0:
    with pytest.raises(metrikos.TimeoutError):
        transport.exchange([b"", b""], deadline(0.05))
    transport.abandon("tired")
world.Barrier()
if world.rank == 1:
    with pytest.raises(metrikos.CommunicationError, match="rank 0 gave up: tired"):
        transport.exchange([bytes(10**6), b""], deadline(60))  # too large to leave unasked
world.Barrier()
if world.rank == 0:
    transport._comm.Recv(bytearray(10**6), 1)  # or MPI could not finalize
world.Barrier()

MPI.Finalize()
with pytest.raises(metrikos.InputError, match="needs MPI to be running"):
    metric.compute(world)
"""


@needs_mpi
def test_mpi4py_communicators_are_freed_and_leave_no_messages():
    run_python("-m", "mpi4py", "-c", MPI_RESOURCES, ranks=2)


BY_HAND = """
import signal, sys, metrikos
signal.signal(signal.SIGINT, signal.default_int_handler)
rank = int(sys.argv[2])
metrikos.init(sys.argv[1], rank=rank, world_size=2, timeout=200)
metric = metrikos.Collection("sum")
metric.update(rank + 1)
try:
    print(metric.compute()["sum"], flush=True)
    metric.compute() if rank == 0 else sys.stdin.read()
except KeyboardInterrupt:
    print("interrupted", flush=True)
"""


@needs_mpich
def test_init_joins_processes_and_ctrl_c_ends_a_wait(tmp_path):
    ranks = [
        subprocess.Popen(
            [sys.executable, "-c", BY_HAND, f"file://{tmp_path}/meet", str(rank)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        for rank in range(2)
    ]
    try:
        assert [rank.stdout.readline() for rank in ranks] == ["3.0\n"] * 2
        time.sleep(0.2)
        ranks[0].send_signal(signal.SIGINT)
        assert select.select([ranks[0].stdout], [], [], 100)[0]  # well before the timeout
        assert ranks[0].stdout.readline() == "interrupted\n"
        assert [rank.communicate(timeout=100)[0] for rank in ranks[::-1]] == ["", ""]
    finally:
        for rank in ranks:
            rank.kill()
