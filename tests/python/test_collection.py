import array
import ast
import copy
import pickle
import re
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics as sk

import metrikos
from metrikos import Collection, Request
from metrikos._arrays import readable

RNG = np.random.default_rng(0)
SCORES, LABELS = RNG.dirichlet(np.ones(4), 500), RNG.integers(0, 4, 500)


def test_a_collection_equals_scikit_learn():
    metrics = Collection(
        ["f1", "confusion_matrix", Request("top_k", k=2), Request("f1", "each", average="none")],
        classes=np.int64(4),
    )
    weights = RNG.random(500)
    for rows in np.array_split(np.arange(500), 3):
        metrics.update(SCORES[rows], LABELS[rows], weights=weights[rows])
    results = metrics.compute()
    same = {"y_true": LABELS, "sample_weight": weights}
    expected = {
        "f1": sk.f1_score(y_pred=SCORES.argmax(1), average="macro", **same),
        "confusion_matrix": sk.confusion_matrix(y_pred=SCORES.argmax(1), **same),
        "top_k": sk.top_k_accuracy_score(y_score=SCORES, k=2, **same),
        "each": sk.f1_score(y_pred=SCORES.argmax(1), average=None, **same),
    }
    assert (list(results), results.samples, results.ranks) == (list(expected), 500, 1)
    for name in expected:
        np.testing.assert_allclose(results[name], expected[name], rtol=1e-12, strict=True)


@pytest.mark.parametrize("row", metrikos.metric_table(), ids=lambda row: row.name)
def test_every_metric_runs_and_survives_pickling(row):
    needed = {"beta": 2, "data_range": 1, "low": 0, "high": 1, "members": 4, "threshold": 0.3}
    options = {option.name: needed.get(option.name, 4) for option in row.options if option.required}
    inputs = {
        "preds": SCORES[:, 0],
        "target": LABELS % 2,
        "climatology": SCORES[:, 1],
        "queries": 3,
    }
    if {"members", "classes"} & options.keys():
        inputs["preds"] = SCORES
    metric = Collection(row.name, **options)
    wanted = [one.name for one in row.inputs if one.required or one.name == "queries"]
    metric.update(**{name: inputs[name] for name in wanted})
    results = metric.compute()
    assert len(results) == len(row.results) and results.samples == 500
    np.testing.assert_equal(dict(pickle.loads(pickle.dumps(metric)).compute()), dict(results))


def test_the_typed_options_are_those_of_the_table():
    table = {option.name for row in metrikos.metric_table() for option in row.options}
    assert metrikos.Options.__annotations__.keys() == table


def total(values, **inputs):
    metric = Collection("sum")
    metric.update(values, **inputs)
    return metric.compute()["sum"]


class Exporter:
    """An array of some other library, which has DLPack and nothing else."""

    def __init__(self, values):
        self.__dlpack__, self.__dlpack_device__ = values.__dlpack__, values.__dlpack_device__


class OnAnotherDevice:
    def __init__(self, values):
        self.cpu = lambda: values

    def __dlpack_device__(self):
        return 8, 0

    def __dlpack__(self, **options):
        raise AssertionError("the kernels cannot read this device")


@pytest.mark.parametrize("code", "?bhilBHILefd")
def test_every_element_type(code):
    values = (np.arange(-3, 5) * (2048 if code == "L" else 25)).astype(code)
    assert total(values) == pytest.approx(values.astype(float).sum(), rel=1e-15)


def test_anything_like_an_array():
    values = np.arange(6.0)
    misaligned = np.frombuffer(b"\0" + values.tobytes(), offset=1)
    field = np.array([(1, value) for value in values], dtype="i1,f8")["f1"]
    for given in [
        *(15, 15.0, np.float32(15), np.array(15), [[7], [8]], range(6), array.array("h", [15])),
        *(values[::-1], np.broadcast_to(2.5, (2, 3)), misaligned, field, np.ma.array(values)),
        *(Exporter(values), OnAnotherDevice(values)),
    ]:
        assert total(given) == 15, given
    assert total(values, mask=values < 5, weights=2) == 20


def test_arrays_are_not_copied():
    values = np.ones((1000, 1000)).T
    values.flags.writeable = False
    tracemalloc.start()
    assert (total(values), total(Exporter(np.ones(1)))) == (1e6, 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes / 10


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1, np.nan], "preds[1] is NaN"),
        (["a"], "preds cannot be read as an array: its elements are of type <U1"),
        (np.array([1j]), "complex128"),
        (np.ones(1, np.longdouble), "not real numbers of a known type"),
        ([[1], [2, 3]], "preds cannot be read as an array"),
        (np.array([2**53 + 1]), "a double cannot hold"),
        (np.ones([1] * 9), "9 axes"),
        (None, "preds"),
    ],
)
def test_a_bad_batch_is_named_and_adds_nothing(values, message):
    metric = Collection("sum", compute_on_cpu=True)
    metric.update([1, 2])
    with pytest.raises(metrikos.InputError, match=re.escape(message)):
        metric.update(values)
    assert metric.compute()["sum"] == 3


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("f2", {}, 'no metric named "f2"'),
        ("f1", {"classes": 2.5}, "must be a whole number"),
        ("f1", {"colour": 1}, 'no option named "colour"'),
        ("mse", {"classes": 2}, "none of the metrics takes the option classes"),
    ],
)
def test_bad_options(name, options, message):
    with pytest.raises(ValueError, match=message):
        Collection(name, **options)


def test_state_moves_through_bytes_files_and_copies(tmp_path):
    metric = Collection(
        "mean", keep_axes=[1], keep_shape=[4], communicator=metrikos.Communicator.none()
    )
    metric.update(SCORES)
    metric.save(tmp_path / "state")
    assert (tmp_path / "state").read_bytes() == metric.to_bytes()
    loaded, copied = metric.empty_copy(), pickle.loads(pickle.dumps(copy.deepcopy(metric)))
    loaded.load(tmp_path / "state")
    metric.reset()
    assert metric.compute().samples == 0
    for other in loaded, copied:
        np.testing.assert_allclose(other.compute()["mean"], SCORES.mean(0), rtol=1e-14)


def test_a_foreign_or_damaged_state_is_refused():
    metric = Collection("sum")
    metric.update([1, 2])
    state = metric.to_bytes()
    for bad in b"", state[:-8], state[:-1] + b"?", state + bytes(8), Collection("mean").to_bytes():
        with pytest.raises(metrikos.InputError, match="checkpoint"):
            metric.from_bytes(bad)
    for other in metric, Collection("mean"), 3:
        with pytest.raises(metrikos.InputError, match="merge"):
            metric.merge(other)
    assert metric.compute()["sum"] == 3


def test_threads_may_share_a_metric():
    metric = Collection(["sum", "spearman"])
    values = np.arange(1000.0)

    def work(turn):
        metric.update(values, values)
        return metric.compute()["sum"] % values.sum() if turn % 20 == 0 else 0

    with ThreadPoolExecutor(4) as pool:
        assert not any(pool.map(work, range(100)))
    assert metric.compute()["sum"] == 100 * values.sum()


def test_an_array_on_the_gpu_is_asked_for_on_the_stream_of_the_call():
    class OnGpu:
        def __dlpack_device__(self):
            return 2, 1

        def __dlpack__(self, stream):
            return f"ready on {stream}"

        def __array__(self, dtype=None, copy=None):
            return np.ones(1)

    assert readable(OnGpu(), gpu=1, stream=None)[:2] == ("ready on 1", 0)  # DLPack's default stream
    assert readable(OnGpu(), gpu=1, stream=77)[:2] == ("ready on 77", 77)
    assert readable(OnGpu(), gpu=0, stream=77)[:2] == ([1], None)


def test_the_stubs_name_what_the_extension_has():
    def public(names):
        return {name for name in names if not name.startswith("_")}

    def compare(stub, actual):
        nodes = [node for node in stub.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
        fields = [node.target.id for node in stub.body if isinstance(node, ast.AnnAssign)]
        assert public([node.name for node in nodes] + fields) == public(vars(actual))
        for node in nodes:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                compare(node, getattr(actual, node.name))

    stubs = Path(metrikos.__file__).with_name("_native.pyi")
    compare(ast.parse(stubs.read_text()), metrikos._native)
