"""Gradients through `forward`. They are torchmetrics' own, and cost nothing until needed."""

import importlib
from typing import Any

import torch
from torch import Tensor

from metrikos._errors import Error
from metrikos.torchmetrics._options import Call


class _PeersGradient(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, call: Call | None, value: Tensor, names: list[str | None], *inputs: Any
    ) -> Any:
        ctx.call, ctx.names = call, names
        ctx.constants = [None if isinstance(one, Tensor) else one for one in inputs]
        ctx.save_for_backward(*(one if isinstance(one, Tensor) else None for one in inputs))
        return value.clone()

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        if ctx.call is None:
            raise Error(
                "a subclass that overrides update or compute of a metric of Metrikos has no "
                "gradient. Derive it from torchmetrics' own class"
            )
        needed = ctx.needs_input_grad[3:]
        differentiates_again = torch.is_grad_enabled()
        with torch.enable_grad():
            # Views tell the inputs apart, should one tensor be given twice.
            inputs = [
                constant if saved is None else saved.view_as(saved)
                for saved, constant in zip(ctx.saved_tensors, ctx.constants, strict=True)
            ]
            given = list(zip(ctx.names, inputs, strict=True))
            value = _peer(ctx.call).to(inputs[needed.index(True)].device)(
                *(_writable(one) for name, one in given if name is None),
                **{name: _writable(one) for name, one in given if name is not None},
            )
        gradients = iter(
            torch.autograd.grad(
                value,
                [one for one, wanted in zip(inputs, needed, strict=True) if wanted],
                outer[0].to(value).reshape(value.shape),
                create_graph=differentiates_again,
                allow_unused=True,
            )
        )
        return None, None, None, *(next(gradients) if wanted else None for wanted in needed)


def _writable(value: Any) -> Any:
    """Some of torchmetrics' classes write to their inputs."""
    return value.clone() if isinstance(value, Tensor) else value


def _peer(call: Call) -> Any:
    module = importlib.import_module(call.kind.__module__.removeprefix("metrikos."))
    return getattr(module, call.kind.__name__)(*call.args, **call.kwargs)


def with_gradient(
    kind: Any, call: Call, value: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """`value` is what a metric of the class `kind` gave for these inputs."""
    inputs = [*args, *kwargs.values()]
    if not isinstance(value, Tensor) or not any(
        isinstance(one, Tensor) and one.requires_grad for one in inputs
    ):
        return value
    names = [*[None] * len(args), *kwargs]
    is_changed = any(
        getattr(kind, step) != getattr(call.kind, step) for step in ("update", "compute")
    )
    return _PeersGradient.apply(None if is_changed else call, value, names, *inputs)  # type: ignore[no-untyped-call]
