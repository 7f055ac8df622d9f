"""How often `compare` finds a difference at 95%: between two runs of one detector, which is the
level of its test, and against a better detector, which is its power."""

import argparse
import warnings
from typing import Any, NamedTuple

import numpy as np

import metrikos

TRUTHS = 4  # of each image, and as many false detections
Objects = dict[str, Any]


class Scenario(NamedTuple):
    differing: int
    """How many images are detected anew"""
    images: int = 200
    classes: int = 10
    error: float = 6
    """Of the second detector's corners in those images, in pixels. The first's is 6"""
    power_of_scores: float = 1
    """Puts the second detector's scores on another scale"""


SCENARIOS = {
    **{f"{count} of 200 images differ": Scenario(count) for count in (1, 2, 5, 20, 200)},
    "rare classes, 2 truths each": Scenario(200, classes=400),
    "rare classes, 8 truths each": Scenario(200, classes=100),
    "scores on two scales": Scenario(200, power_of_scores=4),
    "10% more precise boxes": Scenario(200, error=5.4),
    "the same, on two scales": Scenario(200, error=5.4, power_of_scores=4),
    "twice as precise in 20 images": Scenario(20, error=3),
}


def flat(arrays: Objects) -> Objects:
    images, each = arrays["labels"].shape
    joined = {key: own.reshape(-1, *own.shape[2:]) for key, own in arrays.items()}
    return joined | {"offsets": np.arange(images + 1) * each}


def detect(rng: np.random.Generator, truths: Objects, classes: int, error: float) -> Objects:
    shape = truths["labels"].shape
    corners = rng.uniform(0, 300, (*shape, 2))
    near = truths["boxes"] + rng.normal(0, error, (*shape, 4))
    return {
        "boxes": np.hstack([near, np.dstack([corners, corners + 50])]),
        "labels": np.hstack([truths["labels"], rng.integers(classes, size=shape)]),
        "scores": np.hstack([rng.beta(3, 2, shape), rng.beta(2, 3, shape)]),
    }


def trial(rng: np.random.Generator, scenario: Scenario, replicates: int) -> metrikos.Comparison:
    shape = scenario.images, TRUTHS
    corners = rng.uniform(0, 300, (*shape, 2))
    truths = {
        "boxes": np.dstack([corners, corners + rng.uniform(30, 150, (*shape, 2))]),
        "labels": rng.integers(scenario.classes, size=shape),
    }
    first = detect(rng, truths, scenario.classes, 6)
    second = detect(rng, truths, scenario.classes, scenario.error)
    for key, own in second.items():
        own[scenario.differing :] = first[key][scenario.differing :]
    second["scores"] **= scenario.power_of_scores
    metrics = metrikos.MeanAveragePrecision(), metrikos.MeanAveragePrecision()
    for metric, found in zip(metrics, (first, second), strict=True):
        metric.update(flat(found), flat(truths), np.arange(scenario.images))
    return metrics[0].compare(metrics[1], replicates, seed=int(rng.integers(2**32)))


def shares_found(scenario: Scenario, trials: int, replicates: int, seed: int) -> dict[str, float]:
    """Of the intervals that leave out 0, for two figures and for the classes' AP."""
    rng = np.random.default_rng(seed)
    found: dict[str, list[bool]] = {"map": [], "mar_100": [], "classes": []}
    for _ in range(trials):
        difference = trial(rng, scenario, replicates).difference
        for name, seen in found.items():
            own = difference.classes if name == "classes" else [difference.summary[name]]
            seen += [one.low > 0 or one.high < 0 for one in own if not np.isnan(one.value)]
    return {name: float(np.mean(seen)) for name, seen in found.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=400)
    parser.add_argument("--replicates", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| | AP | AR | a class's AP |\n|---|--:|--:|--:|")
    for name, scenario in SCENARIOS.items():
        shares = shares_found(scenario, arguments.trials, arguments.replicates, arguments.seed)
        print(f"| {name} |", *(f"{share:.1%} |" for share in shares.values()), flush=True)


if __name__ == "__main__":
    main()
