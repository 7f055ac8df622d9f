"""The arguments that a metric was made with, so that it can be made again with others."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple


class Call(NamedTuple):
    kind: type
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def with_option(self, name: str, value: Any) -> "Call":
        place = option_names(self.kind).index(name)
        if place < min(len(self.args), len(_parameters(self.kind)[0])):
            return self._replace(args=(*self.args[:place], value, *self.args[place + 1 :]))
        return self._replace(kwargs=self.kwargs | {name: value})


@functools.cache
def _parameters(kind: type) -> list[list[str]]:
    """Those of its constructor, and of each that it hands further positional arguments to."""
    levels = []
    for base in kind.__mro__:
        if "__init__" not in vars(base):
            continue
        own = list(inspect.signature(vars(base)["__init__"]).parameters.values())[1:]
        levels.append([one.name for one in own if one.kind is one.POSITIONAL_OR_KEYWORD])
        if all(one.kind is not one.VAR_POSITIONAL for one in own):
            break
    return levels


@functools.cache
def option_names(kind: type) -> tuple[str, ...]:
    names = [name for level in _parameters(kind) for name in level]
    return (*dict.fromkeys(names), "logits", "compute_on_cpu")


def recording(init: Callable[..., None]) -> Callable[..., None]:
    """A constructor that leaves the outermost call of one in the attribute `_call`."""

    @functools.wraps(init)
    def recorded(self: Any, *args: Any, **kwargs: Any) -> None:
        if "_call" in vars(self):
            return init(self, *args, **kwargs)
        vars(self)["_call"] = None
        init(self, *args, **kwargs)
        kind = next(base for base in type(self).__mro__ if is_own(base))
        options = {name: value for name, value in kwargs.items() if name in option_names(kind)}
        vars(self)["_call"] = Call(kind, args, options)

    return recorded


def is_own(kind: type) -> bool:
    return kind.__module__.startswith("metrikos.")
