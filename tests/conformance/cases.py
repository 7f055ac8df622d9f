"""Seeded data, large enough for two threads to share, with the reference that scores it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import references as ref
from scipy import special

N = 20_000
CASES = {}


@dataclass
class Case:
    reference: Callable
    inputs: dict
    options: list = field(default_factory=list)
    ignored: int | None = None
    kept_axis: int | None = None
    by_rows: bool = False  # the reference takes tables

    def expected(self):
        if self.kept_axis is None:
            return self.reference(*self.samples())
        parts = [self.reference(*self.samples(i)) for i in range(self.shape[self.kept_axis])]
        return {name: [part[name] for part in parts] for name in parts[0]}

    @property
    def shape(self):
        return self.inputs.get("target", self.inputs["preds"]).shape

    def samples(self, kept=None):
        """preds, target, weights and any other input, flat, without what is left out."""
        given = {name: np.asarray(array, float) for name, array in self.inputs.items()}
        if self.by_rows:
            return given["preds"], given["target"], given.get("weights", np.ones(self.shape[0]))
        preds = given.pop("preds")
        if preds.ndim > len(self.shape):
            preds = np.moveaxis(preds, 1, -1)
        given.setdefault("weights", np.ones(()))
        if self.reference is ref.retrieval:
            given.setdefault("queries", np.arange(self.shape[0])[:, None])
        given = {name: np.broadcast_to(array, self.shape) for name, array in given.items()}
        counted = (given.pop("mask", 1) != 0) & (given["weights"] != 0)
        if self.ignored is not None:
            counted &= given["target"] != self.ignored
        if kept is not None:
            counted &= np.indices(self.shape)[self.kept_axis] == kept
        if "target" in given and self.inputs["target"].dtype.kind != "f":
            given["target"] = given["target"].astype(int)
        order = ["target", "weights", "queries", "climatology"]
        return preds[counted], *(given[name][counted] for name in order if name in given)


def case(make):
    CASES[make.__name__] = partial(make, np.random.default_rng(len(CASES)))
    return make


def some_zero(rng, shape):
    return rng.random(shape) * (rng.random(shape) > 0.05)


def scores_for(rng, target, classes):
    """Logits that are right more often than not."""
    return rng.normal(size=(*target.shape, classes)) + 2.5 * np.eye(classes)[target]


@case
def values(rng):
    preds = rng.normal(size=N).astype(np.float32)
    preds[:8] = np.linspace(-2, 3, 8)
    return Case(ref.aggregates, {"preds": preds})


@case
def values_that_cancel(rng):
    large = rng.normal(size=N // 2) * 10.0 ** rng.integers(-20, 25, N // 2)
    preds = np.concatenate([large, -large, rng.normal(size=100) * 1e-9])
    weights = np.concatenate([np.tile(some_zero(rng, N // 2), 2), rng.random(100)])
    return Case(ref.aggregates, {"preds": preds, "weights": weights})


@case
def regression(rng):
    target = rng.normal(size=N).astype(np.float32)
    preds = (target + rng.normal(size=N) / 3).astype(np.float16)
    return Case(lambda *a: ref.errors(*a) | ref.spearman(*a), {"preds": preds, "target": target})


@case
def regression_at_an_offset(rng):
    target = 1e9 + rng.normal(size=N) / 1000
    preds = target + rng.normal(size=N) / 3000
    return Case(ref.errors, {"preds": preds, "target": target, "weights": some_zero(rng, N)})


@case
def ranks_with_ties_and_a_mask(rng):
    target = rng.integers(0, 5, (N // 4, 4)).astype(np.int16)
    mask = rng.random(target.shape) > 0.2
    preds = np.where(mask, target + rng.integers(0, 9, target.shape), np.nan)
    inputs = {"preds": preds, "target": target, "mask": mask}
    return Case(ref.spearman, inputs, ["--keep-axes", 1], kept_axis=1)


@case
def several_outputs(rng):
    target = rng.normal(size=(N // 2, 3)) * [1, 10, 1e-4] + [0, 50, 0]
    preds = target + rng.normal(size=target.shape) * [0.3, 5, 1e-5]
    return Case(ref.outputs, {"preds": preds, "target": target}, by_rows=True)


@case
def fields_by_level(rng):
    shape = (10, 3, 24, 40)
    climatology = rng.normal(size=shape[1:])
    target = (climatology + rng.normal(size=shape)).astype(np.float32)
    sea = rng.random(shape[2:]) > 0.3
    inputs = {
        "preds": np.asfortranarray(np.where(sea, target + rng.normal(size=shape) / 2, np.nan)),
        "target": target,
        "weights": np.cos(np.linspace(-1.5, 1.5, 24))[:, None],
        "mask": sea,
        "climatology": climatology,
    }
    return Case(ref.fields, inputs, ["--keep-axes", 1], kept_axis=1)


@case
def ensembles_at_an_offset(rng):
    target = 30_000 + rng.normal(size=(60, 50))
    preds = target[:, None] + rng.normal(size=(60, 11, 50))
    return Case(
        ref.ensembles, {"preds": preds, "target": target, "weights": some_zero(rng, (1, 50))}
    )


@case
def ensembles_with_ties(rng):
    rain = np.maximum(rng.normal(size=(1000, 51)), 0).round(1).astype(np.float32)
    return Case(ref.ensembles, {"preds": rain[:, 1:], "target": rain[:, 0]})


@case
def binary(rng):
    target = rng.random(N) > 0.7
    preds = special.expit(rng.normal(size=N) + 2 * target - 1).round(3)
    preds[:2] = 0, 1
    return Case(ref.binary, {"preds": preds, "target": target})


@case
def binary_logits_with_weights(rng):
    target = rng.integers(0, 2, N)
    preds = ((rng.normal(size=N) + target - 0.5) * 20).astype(np.float32)
    target[::17] = -100
    inputs = {"preds": preds, "target": target, "weights": some_zero(rng, N) * 1e-6}
    options = ["--logits", "--ignore-index", -100]
    return Case(partial(ref.binary, logits=True), inputs, options, ignored=-100)


@case
def multiclass_with_ties(rng):
    target = rng.integers(0, 5, N // 4)
    preds = special.softmax(scores_for(rng, target, 5), 1).round(2)
    return Case(ref.multiclass, {"preds": preds, "target": target})


@case
def multiclass_logits_with_weights(rng):
    target = rng.integers(0, 7, N // 4).astype(np.int32)
    preds = scores_for(rng, target, 7).astype(np.float32)
    inputs = {"preds": preds, "target": target, "weights": some_zero(rng, N // 4)}
    return Case(partial(ref.multiclass, logits=True), inputs, ["--logits"])


@case
def many_classes(rng):
    target = np.arange(1800) % 600
    preds = (scores_for(rng, target, 600) * 2).round(1).astype(np.float32)
    reference = partial(ref.multiclass, logits=True, ranked=False)

    def without_slow_kappas(*arrays):
        return {
            name: value for name, value in reference(*arrays).items() if "weighting" not in name
        }

    options = ["--logits", "--class-axis", "1"]  # a third of the batch is square
    return Case(without_slow_kappas, {"preds": preds, "target": target}, options)


@case
def many_labels_with_weights(rng):
    target = rng.integers(0, 100, N)
    preds = np.where(rng.random(N) > 0.4, target, rng.integers(0, 99, N)).astype(np.float32)
    inputs = {"preds": preds, "target": target, "weights": rng.random(N)}
    return Case(ref.labels, inputs, ["--classes", 100])


@case
def multilabel(rng):
    target = (rng.random((N // 4, 6)) > np.linspace(0.5, 0.9, 6)).astype(np.uint8)
    preds = special.expit(rng.normal(size=target.shape) + 2 * target - 1).astype(np.float32)
    inputs = {"preds": preds, "target": target, "weights": rng.random(N // 4)}
    return Case(ref.multilabel, inputs, ["--task", "multilabel"], by_rows=True)


@case
def segmentation_logits(rng):
    target = rng.integers(0, 6, (6, 40, 90)).astype(np.uint8)
    preds = np.ascontiguousarray(np.moveaxis(scores_for(rng, target, 6), -1, 1), np.float16)
    target[:, :3] = 255
    preds[:, :, :3] = np.nan
    inputs = {"preds": preds, "target": target}
    return Case(ref.segmentation, inputs, ["--ignore-index", 255, "--class-axis", 1], ignored=255)


@case
def segmentation_label_maps(rng):
    target = rng.integers(0, 19, (6, 40, 90)).repeat(4, 2).astype(np.uint8)
    inputs = {"preds": np.roll(target, 1, 2), "target": target}
    return Case(ref.label_matrix, inputs, ["--classes", 19])


@case
def retrieval_by_rows(rng):
    target = rng.integers(1, 4, (60, 700)) * (
        rng.random((60, 700)) < np.linspace(0, 0.1, 60)[:, None]
    )
    preds = (rng.normal(size=target.shape) + target).round(1)
    return Case(
        ref.retrieval, {"preds": preds, "target": target, "mask": rng.random(target.shape) > 0.1}
    )


@case
def retrieval_by_ids(rng):
    target = rng.integers(1, 4, N) * (rng.random(N) < 0.2)
    preds = (rng.normal(size=N) + target / 2).round(1)
    queries = rng.integers(-700, 700, N) * 2**40
    return Case(ref.retrieval, {"preds": preds, "target": target, "queries": queries})
