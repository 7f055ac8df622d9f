"""The metrics of the table: all but mean average precision."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypedDict, Unpack

from metrikos import _native
from metrikos._arrays import ArrayLike
from metrikos._masks import with_masks_joined
from metrikos._metric import Metric, Path, encode_path
from metrikos._named_axes import Axes, aligned
from metrikos._ranks import Ranks

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Options(TypedDict, total=False):
    """`metric_table()` says which of these each metric takes. None leaves one at its default."""

    accept: Literal["finite", "infinite", "nan"] | None
    all_classes: bool | None
    average: Literal["micro", "macro", "weighted", "none"] | None
    beta: float | None
    bins: int | None
    centered: bool | None
    class_axis: int | None
    classes: int | None
    data_range: float | None
    ddof: int | None
    fair: bool | None
    high: float | None
    ignore_index: int | None
    k: int | None
    keep_axes: Sequence[int] | None
    keep_shape: Sequence[int] | None
    logits: bool | None
    low: float | None
    member_axis: int | None
    members: int | None
    norm: Literal["l1", "l2", "max"] | None
    one_hot: bool | None
    outputs: int | None
    task: Literal["binary", "multiclass", "multilabel"] | None
    threshold: float | None
    thresholds: int | None
    weighting: Literal["none", "linear", "quadratic"] | None
    zero_division: float | None


def _spelled(value: Any) -> str:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list | tuple):
        return ",".join(map(_spelled, value))
    return "" if value is None else str(value)


def _texts(options: Options) -> dict[str, str]:
    return {name: _spelled(value) for name, value in options.items()}


class Request:
    """A metric with options of its own, and the label of its results: by default its name."""

    def __init__(self, name: str, label: str | None = None, **options: Unpack[Options]) -> None:
        self.name = name
        self.label = label or name
        self.options = options


@dataclass(frozen=True, eq=False)
class Results(Mapping[str, Any]):
    """Floats and NumPy arrays by name, such as "f1" or "roc.fpr". An undefined value is NaN."""

    by_name: dict[str, Any]
    ranks: int
    samples: int
    warnings: list[str] = field(default_factory=list)
    """Why a value is undefined, or what a mean has left out"""

    def plot(self) -> "Figure":
        """A panel for the numbers, and one for each curve or array. It needs matplotlib."""
        from metrikos import _plots

        return _plots.of_results(self)

    def __getitem__(self, name: str) -> Any:
        return self.by_name[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.by_name)

    def __len__(self) -> int:
        return len(self.by_name)


class Collection(Metric[_native.Collection]):
    """One or more metrics that take the same batches, and share passes over them.

    An option goes to each metric that takes it and has not set it.
    """

    _first_axes: Axes | None = None

    def __init__(
        self,
        metrics: str | Request | Iterable[str | Request],
        *,
        communicator: Ranks = None,
        compute_on_cpu: bool = False,
        **options: Unpack[Options],
    ) -> None:
        listed = [metrics] if isinstance(metrics, str | Request) else metrics
        requests = [one if isinstance(one, Request) else Request(str(one)) for one in listed]
        spelled = [(one.name, _texts(one.options), one.label) for one in requests]
        super().__init__(
            _native.Collection, (spelled, _texts(options), compute_on_cpu), communicator
        )

    def update(
        self,
        preds: ArrayLike,
        target: ArrayLike | None = None,
        *,
        weights: ArrayLike | None = None,
        mask: ArrayLike | None = None,
        queries: ArrayLike | None = None,
        climatology: ArrayLike | None = None,
    ) -> None:
        """Adds a batch, which counts whole or not at all. It never communicates.

        A masked element of a NumPy array leaves its sample out. xarray's arrays are paired by the
        names and coordinates of their dimensions.
        """
        if self._native.update_if_plain(preds, target, weights, mask, queries, climatology):
            return
        inputs = preds, target, weights, mask, queries, climatology
        arrays, class_axis, axes = aligned(inputs, self._first_axes)
        self._native.update_along(with_masks_joined(self._native, arrays, class_axis), class_axis)
        self._first_axes = self._first_axes or axes

    def merge_statistics(self, other: "Collection") -> None:
        """As `merge`, from metrics that keep the same statistics, as precision and recall do."""
        self._native.merge_statistics(other._native)

    def compute(self, communicator: Ranks = None, *, report: Path = "") -> Results:
        """Every rank calls it, and gets the same results. The state stays as it is.

        Rank 0 writes a page with their plots to `report`.
        """
        path = encode_path(report) if report else b""
        results = Results(*self._native.compute(self._ranks(communicator), path))
        for message in results.warnings:
            warnings.warn(message, stacklevel=2)
        return results


class Parameter(NamedTuple):
    name: str
    default: str
    required: bool


class MetricInfo(NamedTuple):
    name: str
    family: str
    help: str
    inputs: list[Parameter]
    options: list[Parameter]
    results: list[str]


def metric_table() -> list[MetricInfo]:
    """Every metric that a Collection knows by name."""
    return [
        MetricInfo(
            name,
            family,
            text,
            [Parameter(*one) for one in inputs],
            [Parameter(*one) for one in options],
            results,
        )
        for name, family, text, inputs, options, results in _native.metric_table()
    ]
