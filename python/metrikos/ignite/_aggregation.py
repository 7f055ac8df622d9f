from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from metrikos._collection import Collection
from metrikos._errors import InputError
from metrikos.ignite._base import Transform, _Base, _unchanged


class Average(_Base):
    """As in ignite, the first of several axes holds the examples; a number or a vector is one."""

    required_output_keys = None
    _known_layout = None

    def _build(self, *layout: Any) -> list[Collection]:
        return [
            self._collection(
                "mean", accept="nan", keep_axes=[*range(1, len(layout) + 1)], keep_shape=layout
            )
        ]

    def update(self, output: float | Tensor) -> None:
        values = output if isinstance(output, Tensor) else torch.tensor(output, dtype=torch.float64)
        values = values if values.ndim > 1 else values[None]
        self._metrics_for(tuple(values.shape[1:]))[0].update(values)


class Loss(_Base):
    required_output_keys = ("y_pred", "y", "criterion_kwargs")

    def __init__(
        self,
        loss_fn: Callable[..., Tensor],
        output_transform: Transform = _unchanged,
        batch_size: Callable[[Any], int] = len,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        self._loss_fn, self._batch_size = loss_fn, batch_size
        super().__init__(output_transform, *args, **kwargs)

    def _build(self, *layout: Any) -> list[Collection]:
        return [self._collection("mean", accept="nan")]

    def update(self, output: Sequence[Any]) -> None:
        y_pred, y, *keywords = output
        loss = self._loss_fn(y_pred, y, **(keywords[0] if keywords else {}))
        if loss.ndim != 0:
            raise InputError("loss_fn must return the mean loss of the batch")
        self._metrics[0].update(loss, weights=self._batch_size(y))
