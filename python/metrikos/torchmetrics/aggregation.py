"""Sums, means and extrema. The first two are exact, and rounded once."""

import math
import warnings
from typing import Any, Literal, TypeAlias

import torch
from torch import Tensor

from metrikos._errors import InputError
from metrikos._native import backend
from metrikos.torchmetrics._base import TableMetric

__all__ = ["MaxMetric", "MeanMetric", "MinMetric", "SumMetric"]

NanStrategy: TypeAlias = Literal["error", "warn", "ignore", "disable"] | float
REJECTS_LATER = backend() == "CUDA"


class _Aggregate(TableMetric):
    _has_gradient = True
    _of_nothing = math.nan

    def __init__(self, nan_strategy: NanStrategy = "warn", **kwargs: Any) -> None:
        known = nan_strategy in ("error", "warn", "ignore", "disable")
        if not known and not isinstance(nan_strategy, float):
            raise InputError(
                f"nan_strategy is {nan_strategy!r}, and must be a number or a strategy"
            )
        super().__init__({"accept": "nan" if nan_strategy == "disable" else "infinite"}, **kwargs)
        self.nan_strategy = nan_strategy

    def _add(self, value: float | Tensor, weight: float | Tensor | None) -> None:
        native = self._metrics[0]._native
        try:
            native.update(value, None, weight)
            if REJECTS_LATER and self.nan_strategy != "disable":
                native.wait()
        except InputError:
            if self.nan_strategy in ("error", "disable"):
                raise
            self._add_around_nans(torch.as_tensor(value, dtype=torch.float64), weight)
        self._count_update()

    def _add_around_nans(self, value: Tensor, given: float | Tensor | None) -> None:
        weight = torch.as_tensor(1 if given is None else given, dtype=value.dtype).to(value.device)
        nans = value.isnan() | weight.isnan()
        if isinstance(self.nan_strategy, float):
            value, weight = value.where(~nans, self.nan_strategy), weight.where(~nans, 1)
        else:
            weight = weight.where(~nans, 0)
        metric = self._metrics[0]
        metric.update(value, weights=weight)
        metric.from_bytes(metric.to_bytes())  # so that the other ranks hear of no rejected batch
        if self.nan_strategy == "warn":
            warnings.warn("NaN values were left out", stacklevel=4)

    def update(self, value: float | Tensor) -> None:  # type: ignore[override]
        self._add(value, None)

    def _value(self) -> Any:
        (results,) = self._reduced()
        return results[self._row] if results.samples > 0 else self._of_nothing


class SumMetric(_Aggregate):
    _name, _of_nothing = "sum", 0.0


class MinMetric(_Aggregate):
    _name, _of_nothing = "min", math.inf


class MaxMetric(_Aggregate):
    _name, _of_nothing = "max", -math.inf


class MeanMetric(_Aggregate):
    _name = "mean"

    def update(self, value: float | Tensor, weight: float | Tensor | None = None) -> None:
        if isinstance(weight, Tensor) and weight.ndim > 0:
            weight = weight.broadcast_to(torch.as_tensor(value).shape)
        self._add(value, weight)
