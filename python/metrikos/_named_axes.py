"""Inputs whose axes have names or labels, which say what belongs together."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from metrikos._arrays import is_from
from metrikos._errors import InputError
from metrikos._masks import INPUTS

BY_POSITION = "To pair them by position, pass plain arrays"


class Axes(NamedTuple):
    """The dimensions of an xarray.DataArray, and the coordinates of those that have some."""

    names: tuple[Any, ...]
    coordinates: dict[Any, npt.NDArray[Any]]

    @classmethod
    def of(cls, array: Any) -> "Axes":
        return cls(array.dims, {name: np.asarray(own) for name, own in array.indexes.items()})


class Aligned(NamedTuple):
    inputs: Sequence[Any]
    class_axis: int | None = None
    """Of preds: the dimension that the target lacks"""
    axes: Axes | None = None
    """Of preds, if all inputs have names"""


def aligned(inputs: Sequence[Any], earlier: Axes | None) -> Aligned:
    """Puts the axes and coordinates of xarray's inputs in one order: an earlier batch's, so that
    kept axes stay the same, or else that of preds."""
    _refuse_shuffled_labels(inputs)
    named = [place for place, value in enumerate(inputs) if _has_names(value)]
    if not named or named[0] > 1:
        return Aligned(inputs)
    arrays, first = list(inputs), named[0]
    all_named = all(
        place in named or value is None or np.ndim(value) == 0 for place, value in enumerate(inputs)
    )
    if all_named and earlier is not None:
        arrays[first] = _in_earlier_order(arrays[first], earlier)
    axes = Axes.of(arrays[first])
    for place in named[1:]:
        own = _on_axes(arrays[place], axes, INPUTS[place], INPUTS[first])
        if place > 1:
            own = own.expand_dims([name for name in axes.names if name not in own.dims])
        arrays[place] = own.transpose(*(name for name in axes.names if name in own.dims))
    extra = []
    if named[:2] == [0, 1]:
        extra = [axis for axis, name in enumerate(axes.names) if name not in arrays[1].dims]
    return Aligned(arrays, extra[0] if len(extra) == 1 else None, axes if all_named else None)


def _has_names(value: Any) -> bool:
    if not is_from(value, "xarray", "DataArray"):
        return False
    made_up = tuple(f"dim_{axis}" for axis in range(value.ndim))
    return value.dims != made_up or len(value.indexes) > 0


def _on_axes(array: Any, axes: Axes, name: str, leader: str) -> Any:
    for dimension in array.dims:
        if dimension not in axes.names:
            raise InputError(
                f"{name} has the dimension {dimension!r}, and {leader} has {axes.names}. "
                f"Rename one of them. {BY_POSITION}"
            )
    for dimension, own in Axes.of(array).coordinates.items():
        wanted = axes.coordinates.get(dimension)
        if wanted is None or np.array_equal(own, wanted):
            continue
        if (places := _places_in(own, wanted)) is None:
            raise InputError(
                f"{name} lacks or repeats coordinates of {dimension!r} that {leader} has. "
                f"Align them first, as with xarray.align. {BY_POSITION}"
            )
        array = array.isel({dimension: places})
    return array


def _in_earlier_order(array: Any, earlier: Axes) -> Any:
    if set(array.dims) == set(earlier.names):
        array = array.transpose(*earlier.names)
    for dimension, own in Axes.of(array).coordinates.items():
        wanted = earlier.coordinates.get(dimension)
        if wanted is None or len(wanted) != len(own) or np.array_equal(own, wanted):
            continue
        if (places := _places_in(own, wanted)) is not None and len(set(places)) == len(own):
            array = array.isel({dimension: places})
    return array


def _places_in(own: npt.NDArray[Any], wanted: npt.NDArray[Any]) -> npt.NDArray[np.intp] | None:
    """Where each wanted coordinate is, unless one is missing or there twice."""
    if {own.dtype.kind, wanted.dtype.kind} == {"f"} and own.dtype != wanted.dtype:
        # One grid is often stored in two precisions.
        own, wanted = own.astype(np.float32), wanted.astype(np.float32)
    import pandas  # which xarray needs too

    index = pandas.Index(own)
    if not index.is_unique:
        return None
    places: npt.NDArray[np.intp] = index.get_indexer(pandas.Index(wanted))
    return None if (places < 0).any() else places


def _refuse_shuffled_labels(inputs: Sequence[Any]) -> None:
    """pandas pairs rows and columns by label, and scikit-learn by position."""
    tables = [
        (name, value)
        for name, value in zip(INPUTS, inputs, strict=True)
        if is_from(value, "pandas", "Series") or is_from(value, "pandas", "DataFrame")
    ]
    for (name, table), (other_name, other) in combinations(tables, 2):
        for part, own, others in zip(("index", "columns"), table.axes, other.axes, strict=False):
            if len(own) == len(others) and not own.equals(others) and set(own) == set(others):
                raise InputError(
                    f"{name} and {other_name} have the same labels in their {part}, in different "
                    f"orders. To pair them by label, reindex one of them. {BY_POSITION}"
                )
