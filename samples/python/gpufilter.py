"""libgpufilter for NumPy arrays, and for PyTorch and CuPy arrays on the GPU, with no copy.

    with Context() as context:
        small = context.run("--resize 224x224 --gray", image)

An image is height by width, or height by width by 1 to 4 channels, of uint8 or uint16. Its rows may be any distance
apart, but each must be contiguous. GPUFILTER_LIBRARY may name the library's file.
"""

import ctypes
import os
import sys
import weakref
from ctypes import byref, c_char, c_char_p, c_int, c_int32, c_size_t, c_void_p
from typing import Any, Literal, TypeVar

import numpy as np

Array = TypeVar("Array")
_library = ctypes.CDLL(os.environ.get("GPUFILTER_LIBRARY", "libgpufilter.so.1"))
_BACKENDS = ["auto", "gpu", "cpu", "reference"]


class Error(Exception):
    """`status` is the gpufilter_status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class _Failure(ctypes.Structure):
    _fields_ = [("status", c_int), ("path", c_char_p), ("message", c_char * 512)]


class _Config(ctypes.Structure):
    """Only its start, which the size says."""

    _fields_ = [("size", c_size_t), ("backend", c_int), ("decode", c_int)]


class _Image(ctypes.Structure):
    _fields_ = [
        ("pixels", c_void_p),
        ("stride", c_size_t),
        ("width", c_int32),
        ("height", c_int32),
        ("channels", c_int),
        ("depth", c_int),
    ]


def _call(name: str, *arguments: object) -> None:
    failure = _Failure()
    status = getattr(_library, f"gpufilter_{name}")(*arguments, byref(failure))
    if status:
        raise Error(status, failure.message.decode(errors="replace"))


def _on_device(array: object) -> bool:
    return hasattr(array, "__cuda_array_interface__")


def _describe(array: Any) -> _Image:
    layout = array.__cuda_array_interface__ if _on_device(array) else array.__array_interface__
    kind, shape = np.dtype(layout["typestr"]), tuple(layout["shape"])
    if kind not in (np.uint8, np.uint16) or len(shape) not in (2, 3) or max(shape) >= 2**31:
        raise ValueError("an image is height by width, or height by width by channels, of uint8 or uint16")
    height, width, channels = (*shape, 1)[:3]
    packed = (width * channels * kind.itemsize, channels * kind.itemsize, kind.itemsize)
    # An axis of length 1 may have any stride.
    strides = [
        given if size > 1 else usual
        for given, usual, size in zip(layout.get("strides") or packed, packed, shape, strict=False)
    ]
    if strides[0] < packed[0] or strides[1:] != list(packed[1 : len(shape)]):
        raise ValueError("an image's rows must be contiguous and in order; make a contiguous copy")
    return _Image(layout["data"][0], strides[0], width, height, channels, 8 * kind.itemsize)


def _new_like(array: Any, image: _Image) -> Any:
    shape = (image.height, image.width) + (image.channels,) * (image.channels > 1)
    kind = f"uint{image.depth}"
    if hasattr(array, "new_empty"):
        return array.new_empty(shape, dtype=getattr(sys.modules["torch"], kind))
    return (sys.modules["cupy"] if _on_device(array) else np).empty(shape, kind)


def _stream_of(array: Any) -> c_void_p:
    if hasattr(array, "new_empty"):
        return c_void_p(sys.modules["torch"].cuda.current_stream(array.device).cuda_stream)
    return c_void_p(array.__cuda_array_interface__.get("stream"))


class _Handle(c_void_p):
    """Calls hold one, so a context that is closed meanwhile is freed after them."""


def _free(context: c_void_p, process: int) -> None:
    if os.getpid() == process:
        _library.gpufilter_context_free(context)


class Context:
    """Owns the threads, the GPU and their memory. Keep one, and call it from any number of threads."""

    def __init__(self, backend: Literal["auto", "gpu", "cpu", "reference"] = "auto") -> None:
        handle = _Handle()
        _call("context_new", byref(_Config(ctypes.sizeof(_Config), _BACKENDS.index(backend))), byref(handle))
        self._process = os.getpid()
        weakref.finalize(handle, _free, c_void_p(handle.value), self._process).atexit = False
        self._handle: _Handle | None = handle

    def close(self) -> None:
        self._handle = None

    def __enter__(self) -> "Context":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def run(self, chain: str, image: Array) -> Array:
        """Returns a new array of the same kind, on the same device. One channel comes back as two dimensions."""
        handle, parsed, shape = self._handle, c_void_p(), _Image()
        if handle is None:
            raise ValueError("the context is closed")
        if os.getpid() != self._process:
            raise ValueError("a context does not survive a fork; make one in each worker process")
        if not isinstance(image, np.ndarray) and not _on_device(image):
            raise TypeError("an image is a NumPy array, or an array on the GPU; try numpy.asarray")
        source = _describe(image)
        _call("chain_parse", chain.encode(), byref(parsed))
        try:
            _call("output_shape", parsed, byref(source), byref(shape), None)
            result: Array = _new_like(image, shape)
            where = ("run_device", _stream_of(image)) if _on_device(image) else ("run_pixels",)
            _call(where[0], handle, parsed, byref(source), byref(_describe(result)), *where[1:], None, None)
            return result
        finally:
            _library.gpufilter_chain_free(parsed)
