import os
from collections import OrderedDict
from collections.abc import Callable, Mapping
from typing import Any

import ignite.distributed
import ignite.metrics
import numpy as np
import torch
from ignite.exceptions import NotComputableError
from torch import Tensor

from metrikos import _native
from metrikos._adapter import Adapter, refuse_unless
from metrikos._collection import Collection
from metrikos._detection_results import DetectionResult
from metrikos._errors import InputError
from metrikos._metric import Metric
from metrikos._ranks import Ranks, alone, resolve, torch_is_distributed

Transform = Callable[[Any], Any]
STATE_KEY = "metrikos_states"


def _unchanged(output: Any) -> Any:
    return output


class _Base(Adapter, ignite.metrics.Metric):
    def __init__(
        self,
        output_transform: Transform = _unchanged,
        device: str | torch.device = "cpu",
        skip_unrolling: bool = False,
        *,
        compute_per_rank: bool = False,
        group: Ranks = None,
        compute_on_cpu: bool = False,
        **kwargs: Any,
    ) -> None:
        self.compute_per_rank, self.group = compute_per_rank, group
        self._compute_on_cpu = compute_on_cpu
        ignite.metrics.Metric.__init__(self, output_transform, device, skip_unrolling, **kwargs)

    def _collection(self, name: str, **options: Any) -> Collection:
        if "classes" in options:  # in ignite they are on axis 1, and targets are labels
            options |= {"class_axis": 1, "one_hot": False}
        return Collection(name, compute_on_cpu=self._compute_on_cpu, **options)

    def _communicator(self) -> _native.Communicator:
        if self.compute_per_rank:
            return alone()
        if self.group is None and os.environ.get("IGNITE_DISABLE_DISTRIBUTED_METRICS") == "1":
            return alone()
        # Asking ignite for its backend is itself a collective, if that is torch's.
        if self.group is None and not torch_is_distributed():
            backend = ignite.distributed.backend()
            refuse_unless(
                backend is None,
                f"ignite's backend {backend}",
                "Pass a group, such as an mpi4py communicator, or compute_per_rank=True",
            )
        return resolve(self.group)

    def reset(self) -> None:
        self._clear()

    def _reduced(self) -> list[Any]:
        results = self._results(self._communicator())
        first = results[0] if results else None
        if (
            first is None
            or (first.images if isinstance(first, DetectionResult) else first.samples) == 0
        ):
            raise NotComputableError(f"{type(self).__name__} needs an example, on any rank")
        return results

    def compute(self) -> Any:
        (value,) = self._reduced()[0].values()
        return value if np.ndim(value) == 0 else torch.from_numpy(value)

    def state_dict(self) -> OrderedDict[str, Any]:
        """The states of the ranks that `compute` covers, all of which call this."""
        own = self._to_tensor().numpy().tobytes()
        states = self._gather(self._communicator(), "state_dict()", own)
        tensors = [torch.frombuffer(bytearray(state), dtype=torch.uint8) for state in states]
        return OrderedDict({STATE_KEY: tensors})

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Takes this rank's share, so the number of ranks may have changed."""
        ranks = self._communicator()
        self._from_tensors(self._states_in(state_dict)[ranks.rank :: ranks.size])

    def _state_dict_per_rank(self) -> OrderedDict[str, Any]:
        return OrderedDict({STATE_KEY: [self._to_tensor()]})

    def _load_state_dict_per_rank(self, state_dict: Mapping[str, Any]) -> None:
        self._from_tensors(self._states_in(state_dict))

    def _states_in(self, state_dict: Mapping[str, Any]) -> list[Tensor]:
        if STATE_KEY not in state_dict:
            raise InputError(f"this is not a state of Metrikos' {type(self).__name__}")
        return list(state_dict[STATE_KEY])


class Attached(_Base):
    """Any metric of `metrikos` on an engine, whose output is the arguments of its `update`.

    Its results are a dictionary, which ignite also spreads among the engine's metrics.
    """

    def __init__(
        self, metric: Metric[Any], output_transform: Transform = _unchanged, **kwargs: Any
    ) -> None:
        self._model = metric.empty_copy()
        kwargs.setdefault("group", metric.communicator)
        super().__init__(output_transform, skip_unrolling=True, **kwargs)

    def _build(self, *layout: Any) -> list[Metric[Any]]:
        return [self._model.empty_copy()]

    def update(self, output: Any) -> None:
        self._metrics[0].update(*output if isinstance(output, list | tuple) else [output])

    def compute(self) -> dict[str, Any]:
        return dict(self._reduced()[0])


def _row_counter() -> Collection:
    return Collection("sum", compute_on_cpu=True)
