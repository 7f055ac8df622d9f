"""Reduction over torch.distributed. Each function below runs on every rank of a job."""

import functools
import os
import signal
import threading

import pytest
import torch
import torch.distributed as dist
from gloo_jobs import on_ranks, tcp_store
from torchmetrics.utilities.distributed import gather_all_tensors

import metrikos
import metrikos.ignite
import metrikos.torchmetrics as tm
from metrikos._torch import RollCall


def shard():
    """Rank 1 has no samples."""
    torch.manual_seed(0)
    target = torch.randint(3, [3000])
    preds = (torch.randn(3000, 3) + torch.eye(3)[target]).softmax(1)
    own = [slice(100), slice(0), slice(100, None)][dist.get_rank()]
    return (preds, target), (preds[own], target[own])


def reduces_as_one_process():
    whole, own = shard()
    rank, threads = dist.get_rank(), torch.get_num_threads()
    for make in [
        functools.partial(tm.AUROC, "multiclass", num_classes=3),
        tm.Perplexity,
        functools.partial(tm.Perplexity, dist_sync_fn=gather_all_tensors),
    ]:
        metric, alone = make(), make(sync_on_compute=False)
        alone.update(*whole)
        if rank != 1:
            metric.update(*own)
        assert metric.compute() == alone.compute()
        if rank == 0:
            metric.update(*own)
        alone.update(whole[0][:100], whole[1][:100])
        assert metric.compute() == alone.compute()  # no rank answers from a cache

    mean = tm.MeanMetric("ignore", dist_sync_on_step=True)
    assert mean(torch.tensor([rank, torch.nan])) == 1
    with metrikos.local():
        assert mean.compute() == rank

    recall, alone = (
        metrikos.ignite.Recall(average=True, compute_per_rank=x) for x in (False, True)
    )
    alone.update(whole)
    if rank != 1:
        recall.update(own)
    assert recall.compute() == alone.compute()
    state = recall.state_dict()
    pair = dist.new_group([0, 2])
    if rank == 1:
        with pytest.raises(metrikos.InputError, match="not a process group that this rank is in"):
            metrikos.Collection("sum", communicator=pair)
    else:
        resumed = metrikos.ignite.Recall(average=True, group=pair)
        resumed.load_state_dict(state)
        assert resumed.compute() == alone.compute()

    assert torch.get_num_threads() == threads
    assert metrikos.threads() == max(1, len(os.sched_getaffinity(0)) // 3)


def test_ranks_reduce_as_one_process():
    on_ranks(3, reduces_as_one_process)


def failure_of(work):
    try:
        work()
    except BaseException as error:
        return f"{type(error).__name__}: {error}"


def goes_wrong():
    rank = dist.get_rank()
    metric = metrikos.Collection("sum")
    metric.update(1.0)
    failures = [failure_of(metrikos.Collection("mean" if rank == 2 else "sum").compute)]
    if rank == 1:
        failure_of(lambda: metric.update(torch.nan))
    failures.append(failure_of(metric.compute))

    for give_up in "timeout", "interrupt":
        group = metrikos.from_torch(dist.new_group(), 0.2 if give_up == "timeout" else 100)
        if rank == 0:
            if give_up == "interrupt":
                signal.signal(signal.SIGINT, signal.default_int_handler)
                threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
            failures.append(failure_of(lambda group=group: metric.compute(group)))
        dist.barrier()
        if rank != 0:
            failures.append(failure_of(lambda group=group: metric.compute(group)))
    assert metric.compute()["sum"] == 3

    error = metrikos.ignite.MeanAbsoluteError()
    with pytest.raises(metrikos.InputError, match=r"disagree.*state_dict\(\) of MeanAbs"):
        error.state_dict() if rank == 0 else error.compute()
    return failures


def test_failures_reach_every_rank_and_leave_the_job_usable():
    failures = on_ranks(3, goes_wrong, store=tcp_store())
    for rank, (unlike, rejected, timeout, interrupt) in enumerate(failures):
        assert unlike.startswith("InputError: the ranks disagree")
        assert rejected.startswith("InputError: on rank 1, batch 1 was rejected")
        assert "compute() waited 0.2 s for ranks 1-2. To evaluate on this rank alone" in timeout
        assert timeout.startswith("TimeoutError" if rank == 0 else "CommunicationError")
        told = (
            "CommunicationError: compute() cannot finish, because rank 0 gave up: KeyboardInterrupt"
        )
        assert interrupt == ("KeyboardInterrupt: " if rank == 0 else told)


def test_a_rank_that_gives_up_after_the_last_has_come_goes_on():
    store = dist.HashStore()

    class JustTooLate:
        activity = "compute()"

        def check(self, absent):
            RollCall(store, 0, 1, 2).attend(self)
            raise metrikos.TimeoutError("waited")

        def pause(self):
            pass

    RollCall(store, 0, 0, 2).attend(JustTooLate())
    assert store.get("metrikos/0") == b"0\n1\n0 waited\n"


def evaluates_in_forked_workers():
    def total(size):
        metric = metrikos.Collection("sum")
        metric.update(torch.ones(size))
        return metric.compute(metrikos.Communicator.none())["sum"]

    options = {"num_workers": 1, "multiprocessing_context": "fork", "timeout": 100}
    loader = torch.utils.data.DataLoader([10**6], None, collate_fn=total, **options)
    torch.ones(10**6).sum()
    return [*loader, total(10**6), *loader]


def test_forked_workers_can_use_metrics():
    assert on_ranks(1, evaluates_in_forked_workers, OMP_NUM_THREADS="2") == [[10**6] * 3]
