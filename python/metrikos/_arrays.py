"""The inputs that the extension cannot take as they are."""

import sys
from itertools import chain
from typing import Any, Protocol, TypeAlias

import numpy as np
import numpy.typing as npt


class SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> Any: ...


ArrayLike: TypeAlias = npt.ArrayLike | SupportsDLPack
FloatArray: TypeAlias = npt.NDArray[np.float64]

# DLPack's numbers for devices, and for CUDA's default stream.
HOST_DEVICES = (1, 3, 11)
CUDA_DEVICES = (2, 13)
LEGACY_STREAM = 1


def is_plain_numpy(kind: type) -> bool:
    """A timedelta counts as an integer, but its buffer is not one, and crashes nanobind."""
    return kind is not np.timedelta64 and (kind is np.ndarray or issubclass(kind, np.number))


def may_be_wrapper(kind: Any) -> bool:
    """Such as torch's DTensor, whose address in DLPack is only an offset from null."""
    tensor = getattr(sys.modules.get("torch"), "Tensor", None)
    if tensor is None or not issubclass(kind, tensor):
        return False
    return kind.__torch_dispatch__ is not tensor.__torch_dispatch__


def readable(value: Any, gpu: int | None, stream: int | None) -> tuple[object, int | None, bool]:
    """A DLPack capsule or a NumPy array with the values, the stream on which they are ready, and
    whether its 16-bit integers are the bits of bfloat16, which NumPy cannot export.

    `gpu` is the one that the kernels can read, and `stream` that of the call's earlier inputs.
    """
    if may_be_wrapper(type(value)) and lacks_storage(value):
        raise ValueError(f"a {type(value).__name__} only wraps its values; pass a plain tensor")
    if hasattr(value, "detach"):
        value = value.detach()
    if hasattr(value, "resolve_neg"):
        value = value.resolve_neg()
    kind, index = device_of(value)
    if kind in CUDA_DEVICES and index == gpu:
        stream = current_stream(value) if stream is None else stream
        return exported(value, stream=stream or LEGACY_STREAM), stream, False
    if kind in HOST_DEVICES:
        return exported(value), None, False
    if hasattr(value, "cpu"):
        return exported(value.cpu()), None, False
    array = with_mask(value.get() if is_from(value, "cupy", "ndarray") else value)
    if is_masked(array):
        raise ValueError("some of its elements are masked, which only a Collection can leave out")
    if array.dtype.name == "bfloat16":
        return plain_array(array.view(np.uint16)), None, True
    return plain_array(array), None, False


def lacks_storage(tensor: Any) -> bool:
    offset = tensor.storage_offset() * tensor.element_size()
    return bool(tensor.numel() > 0 and tensor.data_ptr() == offset)


def exported(value: Any, **options: int) -> object:
    try:
        return value.__dlpack__(**options)
    except BufferError:  # only a capsule with a version can say that it is read-only
        return value.__dlpack__(max_version=(1, 0), **options)


def device_of(value: Any) -> tuple[int | None, int | None]:
    if isinstance(value, np.ndarray | np.generic):
        return None, None
    try:
        kind, index = value.__dlpack_device__()
    except (AttributeError, BufferError, TypeError, ValueError):  # no DLPack, or not for this one
        return None, None
    return kind, index


def is_from(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def current_stream(value: Any) -> int:
    if is_from(value, "torch", "Tensor"):
        return int(sys.modules["torch"].cuda.current_stream(value.device).cuda_stream)
    if is_from(value, "cupy", "ndarray"):
        return int(sys.modules["cupy"].cuda.get_current_stream(value.device.id).ptr)
    return 0


def is_masked(array: Any) -> bool:
    return is_from(array, "numpy.ma", "MaskedArray") and bool(array.mask.any())


def with_mask(value: Any) -> npt.NDArray[Any]:
    """As a NumPy array, which is a masked one if any part of it is. np.asarray would drop that."""
    if is_from(value, "dask.array", "Array"):
        value = value.compute()
    if not isinstance(value, list | tuple) or holds_only_numbers(value):
        array: npt.NDArray[Any] = np.asanyarray(value)
        return array
    parts = [with_mask(part) for part in value]
    if not any(map(is_masked, parts)):
        return np.asarray(parts)
    return np.ma.array([np.asarray(part) for part in parts], mask=[*map(np.ma.getmaskarray, parts)])


def holds_only_numbers(items: list[Any] | tuple[Any, ...]) -> bool:
    kinds = set(map(type, items))
    if kinds and kinds <= {list, tuple}:
        return holds_only_numbers([*chain.from_iterable(items)])
    return all(kind is np.ndarray or issubclass(kind, int | float | np.generic) for kind in kinds)


def plain_array(value: npt.NDArray[Any]) -> npt.NDArray[Any]:
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"its elements are of type {array.dtype}, and must be real numbers")
    native = array.dtype.newbyteorder("=")
    return np.asarray(array, native) if array.flags.aligned else array.astype(native)
