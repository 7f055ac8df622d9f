"""Times every streaming metric through C++, Python and the command, beside its fastest peer.

    python benchmarks/streaming_peers.py build/release/bin [--only PATTERN] [--seed N] [--times]

It needs torch, torchmetrics, torcheval and scikit-learn, and prints the table of
docs/performance-streaming.md, which says what each column covers.
"""

import argparse
import logging
import math
import re
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from streaming_workloads import Batch, Call, Peer, Workload, workloads
from timing import least_seconds

import metrikos
import metrikos.torchmetrics

SIZES = {"tiny": 2560, "usual": 2_560_000, "ten times": 25_600_000}
UPDATES = 100


class Race(NamedTuple):
    own: float
    peer: float


def fastest_of(works: Iterable[Callable[[], Any]]) -> float:
    least = math.inf
    for work in works:
        try:
            least = min(least, least_seconds(work))
        except (RuntimeError, TypeError, ValueError) as error:
            print(f"a peer fails: {error}", file=sys.stderr)
    return least


def output_of(*command: Any) -> bytes:
    return subprocess.check_output(command)


@cache
def python_start() -> float:
    """The least that any peer's process takes before it reads."""
    return least_seconds(partial(output_of, sys.executable, "-c", "import numpy"))


def with_floats(batch: Batch, change: Call) -> Batch:
    return {name: change(one) if one.is_floating_point() else one for name, one in batch.items()}


def strided(array: Any) -> Any:
    return torch.stack([array, array], dim=-1)[..., 0]


def batches_of(batch: Batch, samples: int) -> list[Batch]:
    shared = ("weights", "mask", "climatology")
    starts = (index * samples % len(batch["preds"]) for index in range(UPDATES))
    return [
        {name: one if name in shared else one[at : at + samples] for name, one in batch.items()}
        for at in starts
    ]


def epoch(metric: Any, batches: Sequence[Batch]) -> Any:
    metric.reset()
    for batch in batches:
        if isinstance(metric, metrikos.Collection):
            metric.update(**batch)
        else:
            metric.update(*batch.values())
    return metric.compute()


def peer_epoch(peer: Peer, batches: Sequence[Batch]) -> Callable[[], Any]:
    if peer.stream is None:
        return lambda: [peer.once(*batch.values()) for batch in batches]
    return partial(epoch, peer.stream(), batches)


def drop_in(peer: Peer) -> Any:
    """The class of metrikos.torchmetrics that takes the place of a peer's, if there is one."""
    if peer.library != "torchmetrics" or peer.stream is None:
        return None
    kind = peer.stream.func
    module = getattr(metrikos.torchmetrics, kind.__module__.split(".")[1])
    own = getattr(module, kind.__name__, None)
    return own and own(**peer.stream.keywords)


class Contest:
    def __init__(self, workload: Workload, programs: Path, folder: Path) -> None:
        self.workload, self.programs, self.folder = workload, programs, folder
        self.metric = metrikos.Collection(workload.metric, **workload.options)
        self.batches = {
            "tiny": workload.make(SIZES["tiny"]),
            "usual": workload.make(SIZES["usual"]),
        }
        self.usual_times = [self.checked_time(peer) for peer in workload.peers]
        self.fastest = workload.peers[int(np.argmin(self.usual_times))]
        # A peer that is far behind at the usual size is spared the other large inputs.
        self.contenders = [
            peer
            for peer, seconds in zip(workload.peers, self.usual_times, strict=True)
            if seconds < 3 * min(self.usual_times) or seconds < 0.02
        ]

    def checked_time(self, peer: Peer) -> float:
        batch = self.batches["usual"]
        own, *others = epoch(self.metric, [batch]).values()
        answers = []
        seconds = least_seconds(lambda: answers.append(peer.once(*batch.values())))
        if self.workload.comparable and not others:
            np.testing.assert_allclose(answers[0], own, rtol=2e-3, err_msg=peer.library)
        return seconds

    def peer_time(self, batch: Batch, peers: Sequence[Peer]) -> float:
        return fastest_of(partial(peer.once, *batch.values()) for peer in peers)

    def own_time(self, batches: Sequence[Batch]) -> float:
        return least_seconds(partial(epoch, self.metric, batches))

    def by_interface(self, batch: Batch, peer: float) -> list[Race]:
        python = self.own_time([batch])
        files = {name: self.folder / f"{name}.npy" for name in batch}
        for name, path in files.items():
            np.save(path, batch[name].numpy())
        reading = least_seconds(lambda: [np.load(path) for path in files.values()])
        options = (f":{name}={str(value).lower()}" for name, value in self.workload.options.items())
        request = self.workload.metric + "".join(options)
        inputs = [f"{name}={path}" for name, path in files.items()]
        native = float(output_of(self.programs / "benchmark_streaming", request, *inputs))
        arguments = ["eval", "--metric", request, *(f"--{one}" for one in inputs)]
        command = least_seconds(partial(output_of, self.programs / "metrikos", *arguments))
        return [
            Race(native, peer),
            Race(python, peer),
            Race(command, python_start() + reading + peer),
        ]

    def in_batches(self, samples: int, own: Any) -> Race:
        batches = batches_of(self.batches["usual"], samples)
        peers = [peer for peer in self.workload.peers if peer.stream] or self.workload.peers
        peer = fastest_of(peer_epoch(peer, batches) for peer in peers)
        return Race(least_seconds(partial(epoch, own, batches)), peer)

    def columns(self) -> Iterator[list[Race]]:
        tiny, usual = self.batches.values()
        yield self.by_interface(tiny, self.peer_time(tiny, self.workload.peers))
        yield self.by_interface(usual, min(self.usual_times))
        large = self.workload.make(SIZES["ten times"])
        self.large_bytes = sum(array.nbytes for array in large.values())
        yield self.by_interface(large, self.peer_time(large, self.contenders))
        del large
        for batch in (
            {name: strided(array) for name, array in usual.items()},
            with_floats(usual, torch.Tensor.half),
            usual | {"preds": torch.full_like(usual["preds"], usual["preds"].flatten()[0])},
        ):
            yield [Race(self.own_time([batch]), self.peer_time(batch, self.contenders))]
        yield [self.in_batches(1, self.metric)]
        own = drop_in(self.workload.peers[0])
        yield [self.in_batches(len(tiny["preds"]), own)] if own else []


def ratio(race: Race) -> str:
    times = race.peer / race.own
    text = "none" if math.isinf(times) else f"{times:.1f}" if times < 9.95 else f"{times:.0f}"
    return f"**{text}**" if times < 1.95 else text


def both_times(race: Race) -> str:
    return f"{race.own * 1e3:.3g}:{race.peer * 1e3:.3g}"


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("programs", type=Path)
    parser.add_argument("--only", default="", help="a pattern for the first column")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--times", action="store_true", help="own and peer's ms, for ratios")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable()
    torch.set_num_threads(metrikos.threads())
    if missing := {row.name for row in metrikos.metric_table()} - {w.metric for w in workloads()}:
        sys.exit(f"no workload for {missing}")

    plain = float(output_of(arguments.programs / "benchmark_streaming"))
    print(f"{metrikos.threads()} threads; a plain sum of integers reads {plain / 1e9:.1f} GB/s\n")
    variants = ["strided", "half", "equal", "ones", "drop-in"]
    titles = ["metric", "fastest peer", *SIZES, *variants, "ms", "bandwidth"]
    print("|", " | ".join(titles), "|\n|---|---|" + "--:|" * (len(titles) - 2))
    for workload in workloads():
        name = f"`{workload.metric}`" + (workload.remark and f", {workload.remark}")
        if not re.search(arguments.only, name.replace("`", "")):
            continue
        torch.manual_seed(arguments.seed)
        with tempfile.TemporaryDirectory() as folder:
            contest = Contest(workload, arguments.programs, Path(folder))
            columns = list(contest.columns())
        cells = [" / ".join(map(both_times if arguments.times else ratio, c)) for c in columns]
        seconds = columns[2][0].own
        cells += [f"{seconds * 1e3:.1f}", f"{contest.large_bytes / seconds / plain:.0%}"]
        print("|", " | ".join([name, contest.fastest.library, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
