"""Image quality."""

from typing import Any

from torch import Tensor

from metrikos._adapter import refuse_unless
from metrikos.torchmetrics._base import TableMetric

__all__ = ["PeakSignalNoiseRatio"]


class PeakSignalNoiseRatio(TableMetric):
    higher_is_better = True
    is_differentiable = _has_gradient = True

    def __init__(
        self,
        data_range: float | tuple[float, float],
        base: float = 10.0,
        reduction: str | None = "elementwise_mean",
        dim: None = None,
        **kwargs: Any,
    ) -> None:
        refuse_unless(
            base == 10 and dim is None, "base or dim", "It is in dB, of all pixels pooled"
        )
        span = data_range[1] - data_range[0] if isinstance(data_range, tuple) else data_range
        super().__init__({"data_range": span}, "psnr", **kwargs)
        self._bounds = data_range if isinstance(data_range, tuple) else None

    def update(self, preds: Tensor, target: Tensor) -> None:
        if self._bounds is not None:
            preds, target = preds.clamp(*self._bounds), target.clamp(*self._bounds)
        super().update(preds, target)
