"""Which ranks a result covers."""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from typing import Any, Protocol, TypeAlias

from metrikos import _native
from metrikos._arrays import is_from
from metrikos._native import Communicator, Deadline

Ranks: TypeAlias = Any
"""A Communicator, an mpi4py communicator, a torch.distributed group or a Transport."""


class Transport(Protocol):
    """How bytes travel between ranks. Implement it to reduce over anything else.

    It may also have `abandon(reason)`, which tells the others without waiting that this rank has
    given up, and `subgroup(members)`, which returns a transport among those ranks.
    """

    @property
    def rank(self) -> int: ...

    @property
    def size(self) -> int: ...

    def exchange(self, parcels: list[bytes], deadline: Deadline, /) -> Sequence[Any]:
        """Sends `parcels[r]` to each rank r, itself included, and returns what each sent here.

        While ranks are missing it calls `deadline.check(absent)` and `deadline.pause()`. Once it
        has raised, it is not called again.
        """


_scoped: ContextVar[Communicator | None] = ContextVar("metrikos_communicator", default=None)


def alone() -> Communicator:
    return Communicator.none()


def from_mpi(comm: Any, timeout: float | None = None) -> Communicator:
    """The ranks of an mpi4py communicator, all of which make the first call for it."""
    from metrikos import _mpi

    return _limited(_mpi.communicator_of(comm, timeout), timeout)


def from_torch(group: Any = None, timeout: float | None = None) -> Communicator:
    """The ranks of a torch.distributed group, by default all. It does not wait for them."""
    from metrikos import _torch

    return _limited(_torch.communicator_of(group), timeout)


def _limited(communicator: Communicator, timeout: float | None) -> Communicator:
    return communicator if timeout is None else communicator.with_timeout(timeout)


def resolve(ranks: Ranks = None) -> Communicator:
    """The communicator for anything that names ranks. None stands for the default."""
    if ranks is None:
        return _scoped.get() or _native.chosen_default() or _of_host_program()
    if isinstance(ranks, Communicator):
        return ranks
    if is_from(ranks, "mpi4py.MPI", "Comm"):
        return from_mpi(ranks)
    if is_from(ranks, "torch.distributed", "ProcessGroup") or (
        isinstance(ranks, int) and torch_is_distributed()  # what new_group gives to outsiders
    ):
        return from_torch(ranks)
    return Communicator(ranks)


def torch_is_distributed() -> bool:
    distributed = sys.modules.get("torch.distributed")
    return bool(distributed and distributed.is_available() and distributed.is_initialized())


def _of_host_program() -> Communicator:
    if torch_is_distributed():
        return from_torch()
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi and mpi.Is_initialized() and not mpi.Is_finalized() and mpi.COMM_WORLD.size > 1:
        _native.refuse_to_guess(mpi.COMM_WORLD.size)
    return _native.sole_process()


@contextlib.contextmanager
def using(ranks: Ranks) -> Iterator[None]:
    """Makes these ranks the default within a block."""
    token = _scoped.set(resolve(ranks))
    try:
        yield
    finally:
        _scoped.reset(token)


def local() -> contextlib.AbstractContextManager[None]:
    """Within this block, results cover this rank alone, unless a communicator is named."""
    return using(alone())
