"""The one state that torchmetrics sees. Compute groups and `Running` pass it between metrics."""

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from metrikos._adapter import Layout

SHARED_STATE = "metrikos_batches"


class Batches(NamedTuple):
    layout: Layout | None
    metrics: Sequence[Any]
    is_copy: bool = False
    """Otherwise their owner may add to them"""


class Handle(torch.Tensor):
    """Carries native metrics where torchmetrics expects a tensor.

    Its value is NaN, which equals nothing, so a MetricCollection forms no groups of its own.
    """

    batches: Batches

    @classmethod
    def of(cls, batches: Batches) -> "Handle":
        handle = torch.tensor(torch.nan, device="cpu").as_subclass(cls)
        handle.batches = batches
        return handle

    @classmethod
    def __torch_function__(
        cls, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        """A move to another device keeps the batches."""
        result = super().__torch_function__(func, types, args, kwargs)  # type: ignore[no-untyped-call]
        if isinstance(result, Handle) and args and hasattr(args[0], "batches"):
            result.batches = args[0].batches
        return result

    def __deepcopy__(self, memo: Any) -> "Handle":
        return Handle.of(copy.deepcopy(self.batches)._replace(is_copy=True))


class NeverPersistent(dict[str, bool]):
    """A handle stays out of `state_dict`, which has the batches themselves."""

    def __missing__(self, name: str) -> bool:
        return False
