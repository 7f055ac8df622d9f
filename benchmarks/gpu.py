"""Times the GPU workloads beside torchmetrics in one run, with the inputs on the device.

    python benchmarks/gpu.py [PATTERN] [--device cuda] [--shrink N]

A time is the best of several runs from Python, each of which ends with a wait for the device.
torchmetrics' mAP takes over a minute, so it runs once, and only in its first row.
"""

import argparse
import re
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
import torchmetrics as tm
from coco_shapes import SHAPES, Shape, make

import metrikos

Run = Callable[[], Any]


@dataclass
class Work:
    ours: Run
    peer: Run | None = None
    calls: int = 1
    read: int = 0  # bytes


def whole(kind: Callable[[], Any], batches: list[Any]) -> Run:
    """An epoch of a metric that has had one before."""
    metric = kind()

    def run() -> Any:
        metric.reset()
        for batch in batches:
            metric.update(*batch)
        return metric.compute()

    return run


def sides(shape: Shape) -> list[dict[str, Any]]:
    def side(objects: Any) -> dict[str, Any]:
        return {
            "offsets": np.searchsorted(objects.images, np.arange(shape.images + 1)),
            "boxes": torch.tensor(objects.boxes, dtype=torch.float32),
            "labels": torch.tensor(objects.labels),
        }

    truths, found = make(shape, seed=0)
    return [side(found) | {"scores": torch.tensor(found.scores)}, side(truths)]


def by_image(side: dict[str, Any]) -> list[dict[str, Any]]:
    counts = np.diff(side["offsets"]).tolist()
    columns = {key: value.split(counts) for key, value in side.items() if key != "offsets"}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


OUR_MAP = partial(metrikos.MeanAveragePrecision, box_format="xywh")


def map_in_one_batch(images: int, classes: int) -> Work:
    return Work(whole(OUR_MAP, [sides(replace(SHAPES["val"], images=images, classes=classes))]))


def map_in_lists(images: int) -> Work:
    found, truths = map(by_image, sides(replace(SHAPES["val"], images=images)))
    batches = [(found[i : i + 16], truths[i : i + 16]) for i in range(0, images, 16)]
    peer = partial(tm.detection.MeanAveragePrecision, box_format="xywh")
    return Work(whole(OUR_MAP, batches), whole(peer, batches))


def map_of_dense_masks(images: int) -> Work:
    pair = sides(replace(SHAPES["val"], images=images))
    pixels = torch.arange(640)
    for side in pair:
        x, y, width, height = side["boxes"].T[..., None]
        rows, columns = (y <= pixels) & (pixels < y + height), (x <= pixels) & (pixels < x + width)
        side["masks"] = rows[:, :, None] & columns[:, None, :]
    ours = whole(partial(metrikos.MeanAveragePrecision, "segm"), [pair])
    return Work(ours, read=sum(side["masks"].nbytes for side in pair))


def streaming(name: str, peer: Callable[[], Any], *batch: Any, **options: Any) -> Work:
    ours = whole(partial(metrikos.Collection, name, **options), [batch])
    return Work(ours, whole(peer, [batch]), read=sum(one.nbytes for one in batch))


def multiclass(name: str, peer: Any, *shape: int) -> Work:
    scores, labels = torch.rand(shape), torch.randint(shape[1], shape[:1] + shape[2:])
    theirs = partial(peer, task="multiclass", num_classes=shape[1])
    return streaming(name, theirs, scores, labels, classes=shape[1])


def small_accuracy() -> Work:
    batch = torch.rand(256, 1000), torch.randint(1000, (256,))
    ours = metrikos.Collection("accuracy", classes=1000)
    peer = tm.Accuracy(task="multiclass", num_classes=1000)
    return Work(partial(ours.update, *batch), partial(peer.update, *batch), calls=1000)


def workloads(shrink: int) -> dict[str, Callable[[], Work]]:
    def part(count: int) -> int:
        return max(1, count // shrink)

    binary_auroc = partial(tm.AUROC, task="binary")
    return {
        "map_lists_of_16": lambda: map_in_lists(part(5_000)),
        "map_one_batch": lambda: map_in_one_batch(part(5_000), 80),
        "map_80000_images": lambda: map_in_one_batch(part(80_000), 365),
        "map_dense_masks": lambda: map_of_dense_masks(part(128)),
        "accuracy_update": small_accuracy,
        "mean_iou": lambda: multiclass("mean_iou", tm.JaccardIndex, 8, 19, part(1024), 2048),
        "mse": lambda: streaming("mse", tm.MeanSquaredError, *torch.rand(2, part(1 << 28))),
        "auroc": lambda: streaming(
            "auroc",
            binary_auroc,
            torch.rand(part(50_000_000)),
            torch.randint(2, (part(50_000_000),)),
        ),
        "auroc_1000_classes": lambda: multiclass("auroc", tm.AUROC, part(50_000), 1000),
    }


def best_seconds(run: Run, calls: int, device: str) -> float:
    """Of ten runs, or of fewer once they have taken two seconds."""
    wait = torch.get_device_module(device).synchronize
    times: list[float] = []
    while len(times) < 10 and sum(times) < 2:
        wait()
        start = time.perf_counter()
        for _ in range(calls):
            run()
        wait()
        times.append(time.perf_counter() - start)
    return min(times) / calls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--shrink", type=int, default=1, help="divides the sizes")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    values = torch.rand((1 << 28) // given.shrink, device=given.device)
    bandwidth = values.nbytes / best_seconds(values.sum, 1, given.device)
    device = torch.cuda.get_device_name() if values.is_cuda else given.device
    print(f"{metrikos.backend()} build on {device}, where a sum reads {bandwidth / 1e9:.0f} GB/s")
    for name, prepare in workloads(given.shrink).items():
        if not re.search(given.pattern, name):
            continue
        with torch.device(given.device):  # while it lasts, it slows each call of torch
            work = prepare()
        ours = best_seconds(work.ours, work.calls, given.device)
        line = f"{name:20} {1e3 * ours:10.3f} ms"
        if work.read:
            line += f", {work.read / ours / bandwidth:.0%} of that bandwidth"
        if work.peer:
            peer = best_seconds(work.peer, work.calls, given.device)
            line += f"; torchmetrics {1e3 * peer:.3f} ms, {peer / ours:.1f}x"
        print(line, flush=True)


if __name__ == "__main__":
    main()
