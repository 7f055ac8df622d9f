"""Tensors on a GPU: a CUDA build reads them in place, and any other copies them to the host."""

import pytest
import torch
from gloo_jobs import on_ranks
from test_torchmetrics import detection_data

import metrikos
import metrikos.torchmetrics

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
SIZE = 1 << 24


def keep_the_stream_busy():
    matrix = torch.ones(4096, 4096, device="cuda")
    for _ in range(20):
        matrix = matrix @ matrix


@pytest.mark.parametrize("compute_on_cpu", [False, True])
def test_updates_follow_the_callers_streams_and_outlive_their_inputs(compute_on_cpu):
    metric = metrikos.Collection("sum", compute_on_cpu=compute_on_cpu)
    for stream in torch.cuda.Stream(), torch.cuda.default_stream(), torch.cuda.Stream():
        with torch.cuda.stream(stream):
            values = torch.zeros(SIZE, device="cuda")
            metric.update(values, weights=torch.tensor(2))  # a change of stream waits for the GPU
            keep_the_stream_busy()
            metric.update(values.add_(1), weights=torch.tensor(2))
            del values
            torch.full([SIZE], 7.0, device="cuda")  # would take the memory, were it free
    assert metric.compute()["sum"] == 6 * SIZE


def test_cupy_arrays_on_their_own_stream():
    cupy = pytest.importorskip("cupy")
    metric = metrikos.Collection("sum")
    with cupy.cuda.Stream(non_blocking=True):
        metric.update(cupy.ones(SIZE).cumsum()[::-1])
    assert metric.compute()["sum"] == SIZE * (SIZE + 1) // 2


def test_images_on_the_gpu_score_as_on_the_host():
    batch = detection_data(0)
    on_gpu = [
        [{k: v.cuda() if torch.is_tensor(v) else v for k, v in image.items()} for image in side]
        for side in batch
    ]
    metric = metrikos.torchmetrics.MeanAveragePrecision("xywh", ("bbox", "segm"))
    expected = metric(*batch)
    for given in on_gpu, (on_gpu[0], batch[1]):
        values = metric.cuda()(*given)
        assert values["bbox_map"].is_cuda
        torch.testing.assert_close(values, expected, rtol=0, atol=0, check_device=False)


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_another_gpu_is_read_and_stays_current():
    metric = metrikos.Collection("sum")
    with torch.cuda.device(1):
        metric.update(torch.ones(5, device="cuda"))
        assert (metric.compute()["sum"], torch.cuda.current_device()) == (5, 1)


def sums_the_ranks():
    rank = torch.distributed.get_rank()
    torch.cuda.set_device(rank)
    metric = metrikos.Collection("sum")
    metric.update(torch.full([3], rank + 1.0, device="cuda"))
    return metric.compute()["sum"]


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_nccl_reduces_over_the_gpus():
    assert on_ranks(2, sums_the_ranks, backend="nccl", NCCL_SOCKET_IFNAME="lo") == [9, 9]
