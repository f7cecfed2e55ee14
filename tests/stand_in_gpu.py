"""A stand-in for CuPy, so that the code for a GPU is tested on machines without one.

Its arrays compute with NumPy, but refuse what CuPy's refuse: to be mixed with NumPy's arrays, to be
converted without `get`, NumPy's `device` argument, and its generalised ufuncs other than matmul.
"""

from types import SimpleNamespace

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin


def _unwrapped(value):
    if isinstance(value, np.ndarray):
        raise TypeError("An array on the host was mixed with one on the GPU.")
    if isinstance(value, list | tuple):
        return type(value)(map(_unwrapped, value))
    return value.values if isinstance(value, GpuArray) else value


def _wrapped(value):
    if isinstance(value, tuple):
        return tuple(map(_wrapped, value))
    return GpuArray(np.asarray(value)) if isinstance(value, np.ndarray | np.generic) else value


def _on_gpu(function):
    def call(*arguments, **keywords):
        keywords = {name: _unwrapped(value) for name, value in keywords.items()}
        return _wrapped(function(*_unwrapped(arguments), **keywords))

    return call


def _asarray(values, dtype=None):
    if isinstance(values, GpuArray):
        return GpuArray(np.asarray(values.values, dtype))
    return GpuArray(np.array(values, dtype))


class GpuArray(NDArrayOperatorsMixin):
    __cuda_array_interface__ = None

    def __init__(self, values):
        self.values = values

    def get(self):
        return self.values.copy()

    def __array__(self, *_, **__):
        raise TypeError("An array on the GPU was used on the host.")

    def __array_ufunc__(self, ufunc, method, *inputs, **keywords):
        if ufunc.signature and ufunc is not np.matmul:
            return NotImplemented
        return _on_gpu(getattr(ufunc, method))(*inputs, **keywords)

    def __array_function__(self, function, _types, arguments, keywords):
        if "device" in keywords:
            raise TypeError(f"CuPy's {function.__name__} takes no device.")
        return (_asarray if function is np.asarray else _on_gpu(function))(*arguments, **keywords)

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        attribute = getattr(self.values, name)
        return _on_gpu(attribute) if callable(attribute) else _wrapped(attribute)

    def __getitem__(self, index):
        return _wrapped(self.values[_unwrapped(index)])

    def __setitem__(self, index, value):
        self.values[_unwrapped(index)] = _unwrapped(value)

    def __len__(self):
        return len(self.values)

    def __bool__(self):
        return bool(self.values)

    def __float__(self):
        return float(self.values)


CUPY = SimpleNamespace(asarray=_asarray, zeros=_on_gpu(np.zeros))
