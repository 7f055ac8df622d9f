"""Language models."""

from typing import Any

from torch import Tensor

from metrikos.torchmetrics._base import ShapedMetric

__all__ = ["Perplexity"]


class Perplexity(ShapedMetric):
    higher_is_better = False
    is_differentiable = _has_gradient = True

    def __init__(self, ignore_index: int | None = None, **kwargs: Any) -> None:
        super().__init__({"ignore_index": ignore_index, "logits": True}, "perplexity", **kwargs)

    def _layout_of(self, preds: Tensor) -> tuple[int, ...]:
        return tuple(preds.shape[-1:])

    def _options_for(self, *layout: Any) -> dict[str, Any]:
        return {"classes": layout[0] if layout else None, "class_axis": -1}
