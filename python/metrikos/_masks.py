"""NumPy's masked arrays as inputs. A masked element leaves its sample out."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from metrikos import _native
from metrikos._arrays import device_of, is_from, is_masked, with_mask
from metrikos._errors import InputError

INPUTS = ("preds", "target", "weights", "mask", "queries", "climatology")
MASK = INPUTS.index("mask")


def with_masks_joined(
    metrics: _native.Collection, inputs: Sequence[Any], class_axis: int | None
) -> tuple[Any, ...]:
    """The inputs without masks of their own, which the input `mask` takes over."""
    arrays = [_as_array(value) for value in inputs]
    masks = {place: array.mask for place, array in enumerate(arrays) if is_masked(array)}
    if not masks:
        return tuple(arrays)
    arrays = [own.data if place in masks else own for place, own in enumerate(arrays)]
    axes = metrics.sample_axes(tuple(arrays), class_axis)

    kept: Any = True
    if arrays[MASK] is not None:
        kept = _on_samples(np.asarray(arrays[MASK]), [axis[MASK] for axis in axes])
    for place, mask in masks.items():
        own_axes = [axis[place] for axis in axes]
        if place > 0 and mask.size > 1 and max(own_axes, default=-1) < 0:
            continue  # no metric reads this input
        kept = np.where(_of_whole_samples(INPUTS[place], mask, own_axes), False, kept)
    arrays[MASK] = kept
    return tuple(arrays)


def _as_array(value: Any) -> Any:
    """Converts what may hide a mask. The extension names whatever cannot be read."""
    if value is None or device_of(value)[0] is not None or is_from(value, "torch", "Tensor"):
        return value
    try:
        return with_mask(value)
    except (TypeError, ValueError):
        return value


def _on_samples(values: npt.NDArray[Any], own_axes: list[int]) -> npt.NDArray[Any]:
    """With an axis for each of the samples'. `own_axes` has its own for each, or -1."""
    return values.reshape([1 if axis < 0 else values.shape[axis] for axis in own_axes])


def _of_whole_samples(name: str, mask: npt.NDArray[Any], own_axes: list[int]) -> npt.NDArray[Any]:
    classes = tuple(axis for axis in range(mask.ndim) if axis not in own_axes)
    whole = mask.all(classes, keepdims=True)
    if (partial := mask & ~whole).any():
        raise InputError(
            f"{name}{np.argwhere(partial)[0].tolist()} is masked, but not all of its sample's "
            "classes or members are. Mask the whole sample, or fill in the value"
        )
    return _on_samples(whole, own_axes)
