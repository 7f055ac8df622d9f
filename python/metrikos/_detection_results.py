import json
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import numpy.typing as npt

from metrikos._arrays import FloatArray

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _named(kind: type, rows: list[Any], names: list[tuple[str, str]] | None) -> list[Any]:
    """Rows from files get their ids as those spell them, and their names."""
    if names is None:
        return [kind(*row) for row in rows]
    return [
        kind(json.loads(spelled), *row[1:], name)
        for row, (spelled, name) in zip(rows, names, strict=True)
    ]


class ClassFigures(NamedTuple):
    """Over the first area range and the largest cap. The figures are NaN without truths."""

    label: int | str
    truths: int
    ap: float
    ap_50: float
    ap_75: float
    ar: float
    name: str | None = None


class ErrorFigures(NamedTuple):
    occurrences: int
    ap_lost: float


class BestF1(NamedTuple):
    score: float
    f1: float
    precision: float
    recall: float


class ImageErrors(NamedTuple):
    id: int | str | None
    found: int
    confused: int
    missed: int
    spurious: int
    name: str | None = None


@dataclass(frozen=True, eq=False)
class Explanation:
    """Why the AP at one IoU threshold is what it is. Its classes are those of the result."""

    ap: float
    errors: dict[str, ErrorFigures]
    class_errors: list[dict[str, ErrorFigures]] = field(repr=False)
    best_f1: list[BestF1] = field(repr=False)
    precision: FloatArray = field(repr=False)
    """[threshold, recall point, class]; -1 for a class without truths"""
    confusion: npt.NDArray[np.int64] = field(repr=False)
    """Rows of a true class, a detected class and a count; -1 is the background"""
    worst_images: list[ImageErrors] = field(repr=False)

    @classmethod
    def _from_native(cls, fields: dict[str, Any], names: list[tuple[str, str]] | None) -> Self:
        errors, *class_errors = (
            {name: ErrorFigures(*figures) for name, figures in each.items()}
            for each in (fields["errors"], *fields["class_errors"])
        )
        return cls(
            fields["ap"],
            errors,
            class_errors,
            [BestF1(*best) for best in fields["best_f1"]],
            fields["precision"],
            np.array(fields["confusion"], np.int64).reshape(-1, 3),
            _named(ImageErrors, fields["worst_images"], names),
        )


class Interval(NamedTuple):
    value: float
    low: float
    high: float
    standard_error: float
    above_zero: float
    """The share of the replicates"""
    p_value: float
    """Of a difference, against both sides being alike; else NaN"""


@dataclass(frozen=True, eq=False)
class Intervals:
    confidence: float
    summary: dict[str, Interval]
    classes: list[Interval] = field(repr=False)
    """Of the AP, for each class of the result"""
    summary_replicates: FloatArray = field(repr=False)
    """[replicate, figure]"""
    class_replicates: FloatArray = field(repr=False)
    """[replicate, class]"""

    @classmethod
    def _from_native(cls, fields: dict[str, Any], names: Iterable[str]) -> Self:
        summary = {name: Interval(*one) for name, one in zip(names, fields["summary"], strict=True)}
        classes = [Interval(*one) for one in fields["classes"]]
        replicates = fields["summary_replicates"], fields["class_replicates"]
        return cls(fields["confidence"], summary, classes, *replicates)


@dataclass(frozen=True, eq=False)
class DetectionResult(Mapping[str, float]):
    """The summary by name, such as `result["map_50"]`. It prints in pycocotools' layout.

    An undefined figure is NaN. In `stats` and the arrays it is -1, as in pycocotools.
    """

    summary: dict[str, float]
    ranks: int
    images: int
    warnings: list[str]
    text: str = field(repr=False)
    stats: FloatArray = field(repr=False)
    classes: list[ClassFigures] = field(repr=False)
    iou_thresholds: FloatArray = field(repr=False)
    recall_points: FloatArray = field(repr=False)
    average_precision: FloatArray = field(repr=False)
    """[threshold, class, area range], at the largest cap"""
    recall: FloatArray = field(repr=False)
    """[threshold, class, area range, cap]"""
    precision: FloatArray | None = field(repr=False)
    """[threshold, recall point, class, area range, cap], with `curves`"""
    scores: FloatArray | None = field(repr=False)
    """Likewise"""

    explanation: Explanation | None = field(default=None, repr=False)
    """With the option `explain`"""
    intervals: Intervals | None = field(default=None, repr=False)
    """From a bootstrap"""

    @classmethod
    def _from_native(cls, fields: dict[str, Any]) -> Self:
        for name in ("stats", "iou_thresholds", "recall_points"):
            fields[name] = np.array(fields[name])
        fields["classes"] = _named(ClassFigures, fields["classes"], fields.pop("class_names", None))
        fields.pop("has_quoted_ids", None)
        image_names = fields.pop("image_names", None)
        if "explanation" in fields:
            fields["explanation"] = Explanation._from_native(fields["explanation"], image_names)
        if "intervals" in fields:
            fields["intervals"] = Intervals._from_native(fields["intervals"], fields["summary"])
        for message in fields["warnings"]:
            warnings.warn(message, stacklevel=3)
        return cls(**fields)

    def plot(self) -> "Figure":
        """The summary, the classes, and any curves and errors. It needs matplotlib."""
        from metrikos import _plots

        return _plots.of_detection(self)

    def __getitem__(self, name: str) -> float:
        return self.summary[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.summary)

    def __len__(self) -> int:
        return len(self.summary)

    def __str__(self) -> str:
        return self.text.rstrip("\n")


@dataclass(frozen=True, eq=False)
class Comparison:
    """Two results on the same resampled images."""

    first: DetectionResult
    second: DetectionResult
    difference: Intervals
    """The second less the first, for the summary and the classes of the first"""
    text: str = field(repr=False)

    @classmethod
    def _from_native(
        cls, first: dict[str, Any], second: dict[str, Any], difference: dict[str, Any], text: str
    ) -> Self:
        results = DetectionResult._from_native(first), DetectionResult._from_native(second)
        return cls(*results, Intervals._from_native(difference, results[0]), text)

    def plot(self) -> "Figure":
        """The differences with their intervals. It needs matplotlib."""
        from metrikos import _plots

        return _plots.of_comparison(self)

    def __str__(self) -> str:
        return self.text.rstrip("\n")
