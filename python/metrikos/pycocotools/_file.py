import codecs
import json
import os
import stat
import weakref
from pathlib import Path
from typing import Any

from metrikos._errors import InputError
from metrikos._native import json_member

_LARGEST_COPIED = 4 << 20


def _version(status: os.stat_result) -> tuple[int, ...]:
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


class HeldFile:
    """A JSON file as it was when it was opened, to be parsed when it is needed.

    Copying a large one would take longer than scoring it, so it is kept open instead. That outlasts
    its removal and its replacement, but not a write in place, which is then an error.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.path.abspath(path)
        self._content: bytes | None = None
        with open(self.path, "rb") as file:
            status = os.fstat(file.fileno())
            self._version = _version(status) if stat.S_ISREG(status.st_mode) else None
            if status.st_size <= _LARGEST_COPIED:
                self._content = file.read()
            else:
                self._descriptor = os.dup(file.fileno())
                weakref.finalize(self, os.close, self._descriptor)

    def __deepcopy__(self, memo: object) -> "HeldFile":
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {"path": self.path, "_version": self._version, "_content": self._read()}

    def is_at_its_path(self) -> bool:
        try:
            same = _version(os.stat(self.path)) == self._version
        except OSError:
            return False
        # A small file can be written twice within one tick of the clock.
        return same and (self._content is None or self._content == Path(self.path).read_bytes())

    def parsed(self) -> Any:
        return self._parse(self._read())

    def member(self, name: str) -> Any:
        """One list of the top object."""
        return self._parse(json_member(os.fsencode(self.path), self._read(), name))

    def holds_list(self) -> bool:
        return self._read(1 << 12).removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"[")

    def _parse(self, text: bytes) -> Any:
        try:
            return json.loads(text)
        except ValueError as error:
            error.add_note(f"in {self.path}")
            raise

    def _read(self, most: int | None = None) -> bytes:
        if self._content is not None:
            return self._content[:most]
        size = most or os.fstat(self._descriptor).st_size
        piece = 1 << 30  # Linux reads less than 2 GiB at a time
        content = b"".join(
            os.pread(self._descriptor, min(piece, size - at), at) for at in range(0, size, piece)
        )
        if _version(os.fstat(self._descriptor)) != self._version:
            raise InputError(
                f"{self.path} was overwritten after it was loaded, and before it was used. "
                "Write to another file, or read the COCO object's dataset first."
            )
        return content
