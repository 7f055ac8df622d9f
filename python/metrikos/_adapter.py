"""What the metrics for torchmetrics and for ignite share."""

import json
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch

from metrikos import _native
from metrikos._errors import InputError
from metrikos._metric import Metric
from metrikos._native import Communicator

Layout: TypeAlias = tuple[Any, ...]


def refuse_unless(supported: bool, what: str, instead: str) -> None:
    if not supported:
        raise InputError(f"Metrikos does not support {what}. {instead}")


def widened(labels: torch.Tensor) -> torch.Tensor:
    """torch compares a number in the tensor's own type, where 256 is the byte 0."""
    return labels.double() if labels.is_floating_point() else labels.long()


class Adapter:
    """Native metrics under another framework's interface.

    Frameworks often leave a count, such as that of the classes, to the shape of the first batch.
    That is the layout. The native metrics are made once it is known, and a rank without batches
    takes it from the others.
    """

    _known_layout: Layout | None = ()
    """What is known of the layout before any batch; None if it must wait for one."""
    _layout: Layout | None = None
    _metrics: Sequence[Any] = ()

    def _build(self, *layout: Any) -> Sequence[Metric[Any]]:
        raise NotImplementedError

    def _clear(self) -> None:
        if self._known_layout is None:
            vars(self).update(_layout=None, _metrics=())
            return
        for metric in self._metrics_for(self._known_layout):
            metric.reset()

    def _metrics_for(self, layout: Layout) -> Sequence[Any]:
        if layout != self._layout:
            if self._layout is not None:
                raise InputError(
                    f"{type(self).__name__} took {self._layout} from the shape of its first batch, "
                    f"and another has {layout}"
                )
            vars(self).update(_metrics=self._build(*layout), _layout=layout)
        return self._metrics

    def _results(self, communicator: Communicator) -> list[Any]:
        """One for each native metric; none if no rank has a layout."""
        metrics = self._metrics
        if self._known_layout is None and communicator.size > 1:
            layout = self._layout_of_any_rank(communicator)
            metrics = metrics or (() if layout is None else self._build(*layout))
        return [metric.compute(communicator) for metric in metrics]

    def _layout_of_any_rank(self, communicator: Communicator) -> Layout | None:
        answers = self._gather(communicator, "compute()", json.dumps(self._layout).encode())
        layouts = map(json.loads, answers)
        return next((tuple(layout) for layout in layouts if layout is not None), None)

    def _gather(self, communicator: Communicator, call: str, own: bytes) -> list[bytes]:
        """Each rank's bytes, after a head that a rank in a native call can read as well."""
        purpose = f"{call} of {type(self).__name__}"
        head = purpose.encode() + b"\0"
        answers = _native.all_gather(communicator, head + own)
        if not all(answer.startswith(head) for answer in answers):
            raise InputError(
                f"the ranks disagree: only some called {purpose}. Give every rank the same "
                "metrics, and call them in the same order"
            )
        return [answer.removeprefix(head) for answer in answers]

    def _update_all(self, update: Callable[[Any], None]) -> None:
        """Gives a batch to every native metric, or to none if one rejects it."""
        parts = [metric.empty_copy() for metric in self._metrics]
        for part in parts:
            update(part)
            part.wait()
        self._merge(self._layout, parts)

    def _merge(self, layout: Layout | None, others: Sequence[Metric[Any]]) -> None:
        if layout is not None:
            for metric, other in zip(self._metrics_for(layout), others, strict=True):
                metric.merge(other)

    def _to_tensor(self) -> torch.Tensor:
        """This rank's batches, in a form that torch.load takes with weights_only."""
        images = [metric.to_bytes() for metric in self._metrics]
        header = json.dumps([self._layout, [len(image) for image in images]]).encode()
        return torch.frombuffer(bytearray(b"".join([header, b"\n", *images])), dtype=torch.uint8)

    def _from_tensors(self, states: Sequence[torch.Tensor]) -> None:
        """Replaces the state with the union of these, or leaves it if one cannot be read."""
        loaded = [self._unpack(state.cpu().numpy().tobytes()) for state in states]
        self._clear()
        for layout, metrics in loaded:
            self._merge(layout, metrics)

    def _unpack(self, state: bytes) -> tuple[Layout | None, Sequence[Metric[Any]]]:
        header, _, images = state.partition(b"\n")
        try:
            layout, sizes = json.loads(header)
            metrics = () if layout is None else self._build(*layout)
            pairs = list(zip(metrics, sizes, strict=True))
        except (TypeError, ValueError) as error:
            raise InputError(f"this is not a state of Metrikos' {type(self).__name__}") from error
        for metric, size in pairs:
            metric.from_bytes(images[:size])
            images = images[size:]
        return None if layout is None else tuple(layout), metrics
