"""The inputs that the extension cannot take as they are."""

import sys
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


def readable(value: Any, gpu: int | None, stream: int | None) -> tuple[object, int | None]:
    """A DLPack capsule or a NumPy array with the values, and the stream on which they are ready.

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
        return exported(value, stream=stream or LEGACY_STREAM), stream
    if kind in HOST_DEVICES:
        return exported(value), None
    if hasattr(value, "cpu"):
        return exported(value.cpu()), None
    return plain_array(value.get() if is_from(value, "cupy", "ndarray") else value), None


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


def plain_array(value: Any) -> npt.NDArray[Any]:
    if is_from(value, "numpy.ma", "MaskedArray") and value.mask.any():
        raise ValueError("it is a masked array; pass its data, and mask=~array.mask")
    array = np.asarray(value)
    if array.dtype.name == "bfloat16":
        array = array.astype(np.float32)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"its elements are of type {array.dtype}, and must be real numbers")
    native = array.dtype.newbyteorder("=")
    return np.asarray(array, native) if array.flags.aligned else array.astype(native)
