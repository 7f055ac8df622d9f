"""A transport over mpi4py, so that the package works with any MPI without being linked to it."""

import functools
import os
import weakref
from typing import Any

from mpi4py import MPI

from metrikos._errors import CommunicationError, InputError
from metrikos._native import Communicator, Deadline

PARCEL, GIVING_UP = range(2)  # tags
LARGEST_MESSAGE = 1 << 30  # a shorter one ends its parcel

# MPI cannot take a request back, so a late rank may use the buffers of one at any time.
_unfinished: list[object] = []


class MpiTransport:
    """Point-to-point messages on a duplicate, since an abandoned collective corrupts the next."""

    def __init__(self, comm: Any, deadline: Deadline) -> None:
        self.rank: int = comm.rank
        self.size: int = comm.size
        self._comm, request = comm.Idup()
        try:
            while not request.Test():
                deadline.check()
                deadline.pause()
        except BaseException:
            _unfinished.append((self._comm, request))
            raise
        self._peers = [peer for peer in range(self.size) if peer != self.rank]
        self._turn = 0
        self._notices: list[tuple[int, int, str]] = []  # the turn, rank and reason of giving up
        self._release = weakref.finalize(self, _free, self._comm, os.getpid())
        self._release.atexit = False  # a later exit handler may yet compute

    def exchange(self, parcels: list[bytes], deadline: Deadline) -> list[bytes | bytearray]:
        if MPI.Is_finalized():
            raise CommunicationError(f"{deadline.activity} was called after MPI was finalized")
        requests: list[tuple[int, Any]] = []
        pieces: dict[int, list[bytearray]] = {peer: [] for peer in self._peers}
        silent = set(self._peers)
        try:
            for peer in self._peers:
                self._send(peer, parcels[peer], requests)
            while True:
                self._heed_notices(deadline)
                silent -= {peer for peer in silent if self._receive(peer, pieces[peer], requests)}
                requests = [(peer, request) for peer, request in requests if not request.Test()]
                if not silent and not requests:
                    break
                deadline.check(list(silent or {peer for peer, _ in requests}))
                if silent:  # otherwise data is under way, and moves only while MPI is polled
                    deadline.pause()
        except BaseException:
            _unfinished.append((requests, parcels, pieces))
            raise
        self._turn += 1
        return [
            parcels[peer] if peer == self.rank else b"".join(pieces[peer])
            for peer in range(self.size)
        ]

    def abandon(self, reason: str) -> None:
        self._release.detach()
        if MPI.Is_finalized():
            return
        text = f"{self._turn} {reason}".encode()[:2000]
        _unfinished.append(
            (self._comm, text, [self._comm.Isend(text, peer, GIVING_UP) for peer in self._peers])
        )

    def _send(self, peer: int, parcel: bytes, requests: list[Any]) -> None:
        for start in range(0, len(parcel) + 1, LARGEST_MESSAGE):
            piece = memoryview(parcel)[start : start + LARGEST_MESSAGE]
            requests.append((peer, self._comm.Isend(piece, peer, PARCEL)))

    def _receive(self, peer: int, pieces: list[bytearray], requests: list[Any]) -> bool:
        """Starts to receive the peer's next message, if any, and tells if it ends the parcel."""
        status = MPI.Status()
        message = self._comm.Improbe(peer, PARCEL, status)
        if message is None:
            return False
        pieces.append(bytearray(status.Get_count()))
        requests.append((peer, message.Irecv(pieces[-1])))
        return len(pieces[-1]) < LARGEST_MESSAGE

    def _heed_notices(self, deadline: Deadline) -> None:
        """Raises if a rank has given up, unless it finished this exchange first."""
        status = MPI.Status()
        while (message := self._comm.Improbe(MPI.ANY_SOURCE, GIVING_UP, status)) is not None:
            text = bytearray(status.Get_count())
            message.Recv(text)
            number, _, words = text.decode(errors="replace").partition(" ")
            self._notices.append((int(number), status.Get_source(), words))
        for turn, rank, reason in self._notices:
            if turn <= self._turn:
                raise CommunicationError(
                    f"{deadline.activity} cannot finish, because rank {rank} gave up: {reason}"
                )


def _is_running() -> bool:
    return MPI.Is_initialized() and not MPI.Is_finalized()


def _free(comm: Any, owner: int) -> None:
    """MPI has room for few communicators, but one that a rank has called on in vain must stay."""
    if owner != os.getpid() or not _is_running():
        return
    if comm.Iprobe() or comm.Iprobe():  # a probe that misses also makes progress
        _unfinished.append(comm)
    else:
        comm.Free()


@functools.cache
def _cache_key() -> int:
    return MPI.Comm.Create_keyval()


def communicator_of(comm: Any, timeout: float | None) -> Communicator:
    if not _is_running():
        raise InputError("from_mpi needs MPI to be running")
    if not isinstance(comm, MPI.Comm) or comm == MPI.COMM_NULL or comm.Is_inter():
        raise InputError("from_mpi needs an intracommunicator of mpi4py that this rank is in")
    communicator = comm.Get_attr(_cache_key())
    if not isinstance(communicator, Communicator):
        deadline = Deadline(timeout, "from_mpi()", "Every rank of the communicator must call it.")
        communicator = Communicator(MpiTransport(comm, deadline))
        comm.Set_attr(_cache_key(), communicator)
    return communicator
