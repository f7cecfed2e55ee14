"""Arrays on the processor, as NumPy's, or on an NVIDIA GPU, as CuPy's.

NumPy hands any call on a CuPy array to CuPy. So a model runs wherever its arrays are, as long as
it makes new ones with `like=`. Only this module imports CuPy, and only when a GPU is asked for.
"""

from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

import numpy as np

from svtool.compute.options import CPU
from svtool.errors import SvtoolError

Value = TypeVar("Value")


def is_on_gpu(array: object) -> bool:
    """Whether this is an array in a GPU's memory."""
    return hasattr(type(array), "__cuda_array_interface__")


def require_device(device: str) -> None:
    """Refuses a device that cannot be used here."""
    if device == CPU:
        return
    try:
        import cupy
    except ImportError as error:
        raise SvtoolError(
            f"--device cuda needs CuPy ({str(error).strip().splitlines()[-1]}). "
            "In svtool's folder, run: pip install '.[cuda]'"
        ) from None
    try:
        cupy.zeros(1)
    except RuntimeError as error:  # the base of CuPy's errors from the driver and its libraries
        raise SvtoolError(
            f"--device cuda found no GPU that it can use ({error}). "
            "Check the driver with nvidia-smi, or leave the option out."
        ) from None


def to_device(value: Value, device: str) -> Value:
    """An array, or a dataclass or dict that holds arrays, with them on the device."""
    if device == CPU:
        return to_host(value)
    import cupy

    return _with_arrays(value, cupy.asarray)


def to_host(value: Value) -> Value:
    """An array, or a dataclass or dict that holds arrays, with them in the main memory."""
    return _with_arrays(value, lambda array: array.get() if is_on_gpu(array) else array)


def _with_arrays(value: Any, move: Callable[[Any], Any]) -> Any:
    """The value with each of its arrays moved. If none moves, the value itself, with its caches."""
    if isinstance(value, np.ndarray) or is_on_gpu(value):
        return move(value)
    if isinstance(value, dict):
        return type(value)({name: _with_arrays(item, move) for name, item in value.items()})
    if is_dataclass(value) and not isinstance(value, type):
        parts = {spec.name: _with_arrays(getattr(value, spec.name), move) for spec in fields(value)}
        if any(part is not getattr(value, name) for name, part in parts.items()):
            return replace(value, **parts)
    return value
