import functools
import secrets
import threading
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
import torch
import torchmetrics
from torch import Tensor

from metrikos._adapter import Adapter, Layout
from metrikos._collection import Collection
from metrikos._errors import InputError
from metrikos._native import Communicator, Deadline
from metrikos._ranks import alone, resolve
from metrikos.torchmetrics._gradients import with_gradient
from metrikos.torchmetrics._options import Call, is_own, option_names, recording
from metrikos.torchmetrics._sharing import SHARED_STATE, Batches, Handle, NeverPersistent

STATE_KEY = "metrikos_state"


class GatherTransport:
    """A transport over torchmetrics' `dist_sync_fn`, which gathers a tensor from every rank."""

    def __init__(self, gather: Callable[[Tensor], list[Tensor]], device: torch.device) -> None:
        self._gather, self._device = gather, device
        token = secrets.randbits(63)
        tokens = [int(one[0]) for one in self._gathered(np.array([token]))]
        self.rank, self.size = tokens.index(token), len(tokens)

    def _gathered(self, values: Any) -> list[Any]:
        return [
            one.cpu().numpy() for one in self._gather(torch.tensor(values, device=self._device))
        ]

    def exchange(self, parcels: list[bytes], deadline: Deadline) -> list[Any]:
        starts = self._gathered(np.cumsum([0, *map(len, parcels)]))
        padded = b"".join(parcels).ljust(max(int(own[-1]) for own in starts) + 1)
        everything = self._gathered(np.frombuffer(padded, np.uint8))
        return [
            data[own[self.rank] : own[self.rank + 1]]
            for data, own in zip(everything, starts, strict=True)
        ]


@functools.cache
def _attributes_of_any_metric() -> frozenset[str]:
    kind = type("Bare", (torchmetrics.Metric,), {"update": print, "compute": print})
    return frozenset(vars(kind())) | {"_lock"}


class NativeMetric(Adapter, torchmetrics.Metric):
    """A torchmetrics.Metric whose state is Metrikos'. Threads that share one take turns."""

    is_differentiable: bool | None = False
    full_state_update: bool | None = False

    _lock: "threading.RLock"
    _call: Call | None = None
    _has_gradient: ClassVar[bool] = False
    _scratch: dict[str, Any] | None = None
    _is_persistent = False
    _was_given_batches = False
    _leader: Batches | None = None
    """Those of the first of its compute group, which stand for its own"""
    _is_lent = False
    """Whether a handle has its native metrics"""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if is_own(cls) and "__init__" in vars(cls):
            cls.__init__ = recording(vars(cls)["__init__"])  # type: ignore[method-assign]

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._defaults[SHARED_STATE] = torch.tensor(torch.nan)
        self._reductions[SHARED_STATE] = None
        self._persistent = NeverPersistent()
        self._clear()

    def __hash__(self) -> int:
        return hash((type(self).__name__, id(self)))

    def __getstate__(self) -> dict[str, Any]:
        return {name: own for name, own in super().__getstate__().items() if name != "_lock"}

    def __setattr__(self, name: str, value: Any) -> None:
        if self._call is not None and name in option_names(self._call.kind):
            self._set_option(self._call, name, value)
        super().__setattr__(name, value)

    def _set_option(self, call: Call, name: str, value: Any) -> None:
        """Takes over the native metrics of a twin that is made with the new option."""
        call = call.with_option(name, value)
        with self._lock:
            self._leave_group()
            try:
                twin = call.kind(*call.args, **call.kwargs)
            except TypeError as error:
                raise AttributeError(f"{name} can only be given to the constructor") from error
            try:
                if self._was_given_batches:
                    twin._adopt(Batches(self._layout, self._metrics))
            except ValueError as error:
                raise AttributeError(
                    f"{name} decides how batches are counted, so it can change only before the "
                    "first update, or after reset()"
                ) from error
            own = vars(twin).keys() - _attributes_of_any_metric()
            vars(self).update({key: vars(twin)[key] for key in own}, _scratch=None)

    # torchmetrics' wrappers cost more than an update, and their cache of results would keep a rank
    # that has no new batches out of the next reduction.
    def _wrap_update(self, update: Callable[..., Any]) -> Callable[..., Any]:
        lock = vars(self).setdefault("_lock", threading.RLock())

        @functools.wraps(update)
        def in_turn(*args: Any, **kwargs: Any) -> Any:
            with lock:
                if self._leader is not None:
                    self._leave_group()
                return update(*args, **kwargs)

        return in_turn

    def _wrap_compute(self, compute: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(compute)
        def in_turn(*args: Any, **kwargs: Any) -> Any:
            with self._lock:
                return compute(*args, **kwargs)

        return in_turn

    @property
    def metrikos_batches(self) -> Handle:
        vars(self)["_is_lent"] = True
        return Handle.of(Batches(self._layout, self._metrics))

    @metrikos_batches.setter
    def metrikos_batches(self, handle: Handle) -> None:
        if handle.batches.metrics is self._metrics:
            return
        vars(self).update(_leader=handle.batches, _was_given_batches=True)
        if handle.batches.is_copy:
            self._leave_group()

    def _catch_up(self) -> None:
        if self._leader is not None:
            self._clear()
            self._adopt(self._leader)

    def _leave_group(self) -> None:
        self._catch_up()
        vars(self)["_leader"] = None

    def _adopt(self, batches: Batches) -> None:
        """Adds the batches of a metric that may have another formula, or other options."""
        self._merge(batches.layout, batches.metrics)

    def _reduce_states(self, incoming_state: dict[str, Any]) -> None:
        if isinstance(handle := incoming_state[SHARED_STATE], Handle):
            self._merge(handle.batches.layout, handle.batches.metrics)

    def _sync_dist(self, *args: Any, **kwargs: Any) -> None:
        """`compute` reduces, and leaves the state as it is."""

    def _clear(self) -> None:
        if self._is_lent:
            vars(self).update(_layout=None, _metrics=(), _is_lent=False)
        super()._clear()

    def _merge(self, layout: Layout | None, others: Sequence[Any]) -> None:
        super()._merge(layout, others)
        vars(self)["_was_given_batches"] = True

    def _count_update(self) -> None:
        attributes = self.__dict__
        attributes["_update_count"] += 1
        attributes["_was_given_batches"] = True

    def add_state(self, name: str, *args: Any, **kwargs: Any) -> None:
        raise TypeError(
            f"a metric of Metrikos would not reduce the state {name!r}. Keep it in a "
            "torchmetrics.Metric of your own, with this one as an attribute"
        )

    def _communicator(self) -> Communicator:
        if not self._to_sync:
            return alone()
        if self.dist_sync_fn is None:
            return resolve(self.process_group)
        if not self.distributed_available_fn():
            return alone()
        gather, group = self.dist_sync_fn, self.process_group
        return Communicator(GatherTransport(lambda own: gather(own, group=group), self.device))

    def _reduced(self) -> list[Any]:
        if self._update_count > 0 and not self._was_given_batches:
            raise InputError(
                f"{type(self).__name__} is in a compute group whose first metric is not of "
                "Metrikos, and so has no batches. Leave out compute_groups"
            )
        self._catch_up()
        return self._results(self._communicator())

    def _tensor(self, values: Any, dtype: torch.dtype | None = None) -> Tensor:
        """As in torchmetrics, a result of one element has no axes."""
        dtype = dtype or torch.promote_types(self.dtype, torch.float32)
        tensor = torch.tensor(values, dtype=dtype, device=self.device)
        return tensor.squeeze() if tensor.numel() == 1 else tensor

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """Adds a batch, and returns the result of that batch alone."""
        with self._lock:
            attributes = self.__dict__
            whole = {
                "_layout": self._layout,
                "_metrics": self._metrics,
                "_to_sync": self._to_sync,
                "_leader": self._leader,
                "_is_lent": self._is_lent,
            }
            attributes.update(self._scratch or {"_layout": None, "_metrics": ()})
            attributes.update(_to_sync=self.dist_sync_on_step, _leader=None, _is_lent=False)
            try:
                self._clear()
                self.update(*args, **kwargs)
                value = self.compute()
                batch: dict[str, Any] = {"_layout": self._layout, "_metrics": self._metrics}
            finally:
                attributes.update(whole)
            self._merge(batch["_layout"], batch["_metrics"])
            if self._has_gradient and self._call is not None:
                value = with_gradient(type(self), self._call, value, args, kwargs)
            attributes.update(_scratch=batch, _forward_cache=value)
            return value

    def reset(self) -> None:
        with self._lock:
            vars(self).update(
                _update_count=0, _was_given_batches=False, _forward_cache=None, _leader=None
            )
            self._clear()

    def merge_state(self, incoming_state: Any) -> None:
        if type(incoming_state) is not type(self):
            raise InputError(f"merge_state needs another {type(self).__name__} of Metrikos")
        with self._lock:
            self._leave_group()
            incoming_state._catch_up()
            self._merge(incoming_state._layout, incoming_state._metrics)

    def persistent(self, mode: bool = False) -> None:
        self._is_persistent = mode

    def _save_to_state_dict(
        self, destination: dict[str, Any], prefix: str, keep_vars: bool
    ) -> None:
        if self._is_persistent:
            with self._lock:
                self._catch_up()
                destination[prefix + STATE_KEY] = self._to_tensor()

    def _load_from_state_dict(
        self, state_dict: dict[str, Any], prefix: str, *args: Any, **kwargs: Any
    ) -> None:
        if prefix + STATE_KEY in state_dict:
            with self._lock:
                self._from_tensors([state_dict.pop(prefix + STATE_KEY)])
                vars(self)["_leader"] = None
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)

    def plot(self, val: Any = None, ax: Any = None) -> Any:
        return self._plot(val, ax)


class TableMetric(NativeMetric):
    """One metric of the table, with options that are set before this constructor runs."""

    _name: ClassVar[str]

    def __init__(self, options: dict[str, Any], name: str | None = None, **kwargs: Any) -> None:
        self.__dict__.update(_options=options, _row=name or self._name)
        super().__init__(**kwargs)

    _options: dict[str, Any]
    _row: str

    def _options_for(self, *layout: Any) -> dict[str, Any]:
        return {}

    def _build(self, *layout: Any) -> list[Collection]:
        options = self._options | self._options_for(*layout)
        return [Collection(self._row, compute_on_cpu=self.compute_on_cpu, **options)]

    def _adopt(self, batches: Batches) -> None:
        if batches.layout is not None:
            (other,) = batches.metrics
            self._metrics_for(batches.layout)[0].merge_statistics(other)
        vars(self)["_was_given_batches"] = True

    def update(self, preds: Tensor, target: Tensor) -> None:
        self._metrics[0]._native.update(preds, target)
        self._count_update()

    def _value(self) -> Any:
        results = self._reduced()
        return results[0][self._row] if results else np.nan

    def compute(self) -> Any:
        return self._tensor(self._value())


class ShapedMetric(TableMetric):
    """The same, with options that the shape of the first batch decides."""

    _known_layout = None

    def _layout_of(self, preds: Tensor) -> tuple[int, ...]:
        raise NotImplementedError

    def update(self, preds: Tensor, target: Tensor) -> None:
        self._metrics_for(self._layout_of(preds))[0]._native.update(preds, target)
        self._count_update()
