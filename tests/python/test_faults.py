"""Full disks, kills, exhausted memory and Ctrl-C, each in a process of its own."""

import json

import numpy as np
import pytest
from batches import run_python
from coco_data import make, write_both

import metrikos

START = """
import os, re, resource, signal, sys
import numpy as np
import metrikos

def kilobytes(field):
    return int(re.findall(field + r":\\s+(\\d+)", open("/proc/self/status").read())[0])

def ranked(size):
    metric = metrikos.Collection(["auroc", "sum"])
    metric.update(np.linspace(0, 1, size), np.arange(size) % 2)
    return metric
"""


def run(script, *arguments):
    return run_python("-c", START + script, *map(str, arguments))


SAVE_IN_TOO_LITTLE_ROOM = """
ranked(10).save(sys.argv[1])
if os.fork() == 0:
    signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[2]))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
    try:
        ranked(10**6).save(sys.argv[1])
    except metrikos.InputError as error:
        sys.exit(print(error))
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""


@pytest.mark.skipif(metrikos.backend() == "CUDA", reason="a fork cannot use CUDA")
@pytest.mark.parametrize(
    ("handler", "said", "files"),
    [("SIG_IGN", "cannot write it: File too large\n0\n", 1), ("SIG_DFL", "-25\n", 2)],
    ids=["full disk", "killed"],
)
def test_a_failed_save_leaves_the_old_checkpoint(tmp_path, handler, said, files):
    assert run(SAVE_IN_TOO_LITTLE_ROOM, tmp_path / "state", handler).endswith(said)
    assert len(list(tmp_path.iterdir())) == files
    metric = metrikos.Collection(["auroc", "sum"])
    metric.load(tmp_path / "state")
    assert metric.compute().samples == 10


RUN_OUT_OF_MEMORY = """
def boxes(images):
    side = {"offsets": np.arange(images + 1), "labels": np.broadcast_to(1, images)}
    side["boxes"] = np.broadcast_to([0, 0, 9, 9], (images, 4))
    return side | {"scores": np.broadcast_to(0.5, images)}, side

def scores(count):
    return np.broadcast_to([0.25, 0.75], (count, 2)), np.broadcast_to([0, 1], (count, 2))

kind, batch, figure = {
    "map": (metrikos.MeanAveragePrecision, boxes, "map"),
    "auroc": (lambda: metrikos.Collection(["auroc", "f1"], task="binary"), scores, "auroc"),
}[sys.argv[1]]
metric, large = kind(), batch(10**6)
metric.update(*batch(10**5))
before = metric.to_bytes()
for step in (lambda: metric.update(*large), metric.compute):
    for spare in range(2000, 10**6, 8000):
        resource.setrlimit(resource.RLIMIT_AS, ((kilobytes("VmSize") + spare) << 10, -1))
        try:
            step()
            break
        except MemoryError:
            pass
        finally:
            resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
        assert metric.to_bytes() == before
    assert spare > 2000
    before = metric.to_bytes()
result = metric.compute()
print(round(result[figure], 9), getattr(result, "images", None) or result.samples // 2)
"""


@pytest.mark.skipif(metrikos.backend() == "CUDA", reason="CUDA maps memory as it goes")
@pytest.mark.parametrize("metric", ["map", "auroc"])
def test_running_out_of_memory_loses_nothing(metric):
    assert run(RUN_OUT_OF_MEMORY, metric) == "1.0 1100000\n"


MANY_UPDATES = """
metric, values = metrikos.Collection(["mse", "f1"]), np.ones(4)
detection = metrikos.MeanAveragePrecision()
image = [{"boxes": values[None], "labels": [1], "scores": values[:1], "image_id": "a"}]

def work(count):
    for _ in range(count):
        metric.update(values, values)
    for _ in range(count // 20):
        detection.update(image, image)
        detection.reset()
    for _ in range(count // 1000):
        metric.compute(), detection.compute()
    return kilobytes("VmRSS")

before = work(10**4)
print(work(10**6) - before, metric.compute().samples)
"""


def test_a_million_updates_leak_nothing():
    grown, samples = map(int, run(MANY_UPDATES).split())
    assert samples == 4 * 1_010_000
    assert grown < 1000  # kilobytes: less than a byte for each


INTERRUPTED = """
signal.signal(signal.SIGALRM, signal.default_int_handler)
metrikos.threads()
try:
    signal.setitimer(signal.ITIMER_REAL, 0.005)
    metrikos.score_coco(*sys.argv[1:])
except KeyboardInterrupt as error:
    print("interrupted", repr(error.__context__))
"""


def test_ctrl_c_ends_the_reading_of_a_file(tmp_path):
    """The file's last record is bad, so a run that got that far would raise something else."""
    truth, results = make(0)
    text = json.dumps(results)[:-1] + ("," + json.dumps(results[-1])) * 1_500_000 + ",{}]"
    assert run(INTERRUPTED, *write_both(tmp_path, truth, text)) == "interrupted None\n"
    assert np.isfinite(metrikos.score_coco(*write_both(tmp_path, truth, results))["map"])
