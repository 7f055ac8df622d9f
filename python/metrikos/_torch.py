"""A transport over a torch.distributed group."""

import weakref
from typing import Any

import numpy as np
import torch
import torch.distributed as dist

from metrikos._errors import CommunicationError, Error, InputError, TimeoutError
from metrikos._native import Communicator, Deadline

_communicators: weakref.WeakKeyDictionary[Any, Communicator] = weakref.WeakKeyDictionary()


class RollCall:
    """One key of the group's store, to which ranks append that they have come or given up.

    A collective that times out kills an NCCL process, so none starts until all have come. The order
    of the lines decides, and so all ranks agree even when one gives up as the last arrives.
    """

    def __init__(self, store: Any, turn: int, rank: int, size: int) -> None:
        self._store, self._rank, self._size = store, rank, size
        self.key = f"metrikos/{turn}"

    def attend(self, deadline: Deadline) -> None:
        self._store.append(self.key, f"{self._rank}\n")
        while absent := self._absent(deadline):
            try:
                deadline.check(absent)
            except TimeoutError as error:
                self.give_up(str(error))
                if len(self._read()[0]) < self._size:
                    raise
            deadline.pause()

    def give_up(self, reason: str) -> None:
        self._store.append(self.key, f"{self._rank} {' '.join(reason.splitlines())}\n")

    def _read(self) -> tuple[set[int], str | None]:
        """Who came before the first gave up, and that one's line."""
        present: set[int] = set()
        for line in self._store.get(self.key).decode().splitlines():
            if not line.isdigit():
                return present, line
            present.add(int(line))
        return present, None

    def _absent(self, deadline: Deadline) -> list[int]:
        present, failure = self._read()
        if failure is not None and len(present) < self._size:
            rank, _, reason = failure.partition(" ")
            raise CommunicationError(
                f"{deadline.activity} cannot finish, because rank {rank} gave up: {reason}"
            )
        return [rank for rank in range(self._size) if rank not in present]


class TorchTransport:
    def __init__(self, group: Any) -> None:
        self.rank: int = group.rank()
        self.size: int = group.size()
        self._group = weakref.ref(group)  # so that destroy_process_group ends it
        self._turn = 0

    def exchange(self, parcels: list[bytes], deadline: Deadline) -> list[Any]:
        group = self._group()
        if group is None:
            raise CommunicationError(
                f"{deadline.activity} was called after its group was destroyed"
            )
        # Once all have come, no rank can be released, so what may run out of memory goes first.
        joined = np.concatenate([np.frombuffer(parcel, np.uint8) for parcel in parcels])
        outgoing = torch.from_numpy(joined).to(device_for(group))
        try:
            self._roll_call(group, self._turn).attend(deadline)
            self._turn += 1
            if self.rank == 0 and self._turn > 1:
                group.get_group_store().delete_key(self._roll_call(group, self._turn - 2).key)
            return self._all_to_all(group, outgoing, [len(parcel) for parcel in parcels])
        except Error:
            raise
        except RuntimeError as error:
            raise CommunicationError(
                f"{deadline.activity} lost a rank or the store of its group: {error}"
            ) from error

    def abandon(self, reason: str) -> None:
        self._roll_call(self._group(), self._turn).give_up(reason)

    def _roll_call(self, group: Any, turn: int) -> RollCall:
        return RollCall(group.get_group_store(), turn, self.rank, self.size)

    def _all_to_all(self, group: Any, outgoing: torch.Tensor, sizes_out: list[int]) -> list[Any]:
        device = outgoing.device
        sizes = torch.empty(self.size, dtype=torch.int64, device=device)
        dist.all_to_all_single(sizes, torch.tensor(sizes_out, device=device), group=group)
        sizes_in = sizes.tolist()
        incoming = torch.empty(sum(sizes_in), dtype=torch.uint8, device=device)
        dist.all_to_all_single(incoming, outgoing, sizes_in, sizes_out, group=group)
        return np.split(incoming.cpu().numpy(), np.cumsum(sizes_in[:-1]))


def device_for(group: Any) -> torch.device:
    """The host if the group can send from it. Otherwise, as with NCCL, this rank's GPU."""
    kinds = [entry.partition(":")[0] for entry in dist.get_backend_config(group).split(",")]
    if "cpu" in kinds:
        return torch.device("cpu")
    return group.bound_device_id or torch.device(kinds[0])


def communicator_of(group: Any) -> Communicator:
    if not dist.is_initialized():
        raise InputError("from_torch needs torch.distributed.init_process_group to be called first")
    group = dist.group.WORLD if group is None else group
    if not isinstance(group, dist.ProcessGroup):
        raise InputError(f"{group!r} is not a process group that this rank is in")
    if group not in _communicators:
        _communicators[group] = Communicator(TorchTransport(group))
    return _communicators[group]
