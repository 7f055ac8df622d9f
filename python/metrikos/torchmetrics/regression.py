"""Errors and correlations of real values, and scores of forecasts."""

import math
from typing import Any, Literal, TypeAlias

from torch import Tensor

from metrikos._adapter import refuse_unless
from metrikos._errors import InputError
from metrikos.torchmetrics._base import ShapedMetric, TableMetric

__all__ = [
    "ContinuousRankedProbabilityScore",
    "CriticalSuccessIndex",
    "ExplainedVariance",
    "MeanAbsoluteError",
    "MeanAbsolutePercentageError",
    "MeanSquaredError",
    "PearsonCorrCoef",
    "R2Score",
    "SpearmanCorrCoef",
    "WeightedMeanAbsolutePercentageError",
]

Multioutput: TypeAlias = Literal["raw_values", "uniform_average"]


def _for_each(outputs: int, axis: int = -1) -> dict[str, Any]:
    return {} if outputs == 1 else {"keep_axes": [axis], "keep_shape": [outputs]}


class MeanSquaredError(TableMetric):
    is_differentiable = _has_gradient = True
    higher_is_better = False

    def __init__(self, squared: bool = True, num_outputs: int = 1, **kwargs: Any) -> None:
        super().__init__(_for_each(num_outputs), "mse" if squared else "rmse", **kwargs)


class MeanAbsoluteError(TableMetric):
    is_differentiable = _has_gradient = True
    higher_is_better = False

    def __init__(self, num_outputs: int = 1, **kwargs: Any) -> None:
        super().__init__(_for_each(num_outputs), "mae", **kwargs)


class MeanAbsolutePercentageError(TableMetric):
    is_differentiable = _has_gradient = True
    higher_is_better = False

    def __init__(self, **kwargs: Any) -> None:
        super().__init__({}, "mape", **kwargs)


class WeightedMeanAbsolutePercentageError(TableMetric):
    is_differentiable = _has_gradient = True
    higher_is_better = False

    def __init__(self, **kwargs: Any) -> None:
        super().__init__({}, "rel_l1", **kwargs)


class _Correlation(TableMetric):
    def __init__(self, num_outputs: int = 1, **kwargs: Any) -> None:
        super().__init__(_for_each(num_outputs), **kwargs)


class PearsonCorrCoef(_Correlation):
    _name = "pearson"
    is_differentiable = _has_gradient = True


class SpearmanCorrCoef(_Correlation):
    _name = "spearman"
    higher_is_better = True


class _OverOutputs(ShapedMetric):
    is_differentiable = _has_gradient = True
    higher_is_better = True

    def __init__(self, multioutput: Multioutput = "uniform_average", **kwargs: Any) -> None:
        refuse_unless(
            multioutput in ("raw_values", "uniform_average"),
            f"multioutput={multioutput!r}",
            'Use "raw_values" or "uniform_average"',
        )
        super().__init__({}, **kwargs)
        self.multioutput = multioutput

    def _layout_of(self, preds: Tensor) -> tuple[int, ...]:
        return tuple(preds.shape[1:]) or (1,)

    def _options_for(self, *layout: Any) -> dict[str, Any]:
        outputs = math.prod(layout)
        if self.multioutput != "raw_values":
            return {"outputs": outputs}
        if len(layout) == 1:
            return _for_each(outputs)
        return {"keep_axes": [*range(1, len(layout) + 1)], "keep_shape": layout}

    def update(self, preds: Tensor, target: Tensor) -> None:
        """The first axis holds the samples, and each place on the others is an output."""
        if preds.ndim <= 2 or self.multioutput == "raw_values":
            return super().update(preds, target)
        if preds.shape != target.shape:
            raise InputError(f"preds has the shape {[*preds.shape]}, and target {[*target.shape]}")
        super().update(preds.flatten(1), target.flatten(1))


class ExplainedVariance(_OverOutputs):
    _name = "explained_variance"


class R2Score(_OverOutputs):
    _name = "r2"

    def __init__(
        self, adjusted: int = 0, multioutput: Multioutput = "uniform_average", **kwargs: Any
    ) -> None:
        refuse_unless(adjusted == 0, "an adjusted R2Score", "Leave out adjusted")
        super().__init__(multioutput, **kwargs)


class CriticalSuccessIndex(ShapedMetric):
    higher_is_better = True

    def __init__(
        self, threshold: float, keep_sequence_dim: int | None = None, **kwargs: Any
    ) -> None:
        refuse_unless(
            keep_sequence_dim != 0, "keep_sequence_dim=0", "Keep an axis that all batches share"
        )
        super().__init__({"threshold": threshold}, "csi", **kwargs)
        self.keep_sequence_dim = keep_sequence_dim

    def _layout_of(self, preds: Tensor) -> tuple[int, ...]:
        axis = self.keep_sequence_dim
        return (1,) if axis is None else (preds.shape[axis], axis)

    def _options_for(self, *layout: Any) -> dict[str, Any]:
        return _for_each(*layout)


class ContinuousRankedProbabilityScore(ShapedMetric):
    _has_gradient = True
    higher_is_better = False

    def __init__(self, **kwargs: Any) -> None:
        super().__init__({}, "crps", **kwargs)

    def _layout_of(self, preds: Tensor) -> tuple[int, ...]:
        if preds.ndim < 2:
            raise InputError("preds must have the shape [samples, members]")
        return (preds.shape[1],)

    def _options_for(self, *layout: Any) -> dict[str, Any]:
        return {"members": layout[0], "member_axis": 1}
