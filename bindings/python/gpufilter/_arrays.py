"""Arrays of NumPy, PyTorch and CuPy as the library's images."""

import ctypes
import sys
from ctypes import c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufilter import _devices
from gpufilter._native import Image

Pixels = NDArray[np.uint8 | np.uint16]


def on_device(array: object) -> bool:
    return hasattr(array, "__cuda_array_interface__")


def describe(array: Any) -> Image:
    layout = array.__cuda_array_interface__ if on_device(array) else array.__array_interface__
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
    return Image(layout["data"][0], strides[0], width, height, channels, 8 * kind.itemsize)


def _shape_of(image: Image) -> tuple[int, ...]:
    return (image.height, image.width, image.channels) if image.channels > 1 else (image.height, image.width)


def copy_of(image: Image) -> Pixels:
    """Of an image in host memory, with no padding between its rows."""
    kind, shape = np.dtype(f"uint{image.depth}"), _shape_of(image)
    strides = (image.stride, image.channels * kind.itemsize, kind.itemsize)[: len(shape)]
    memory = (ctypes.c_char * (image.stride * image.height)).from_address(image.pixels)
    view: Pixels = np.ndarray(shape, kind, memory, strides=strides)
    return view.copy()


def new_like(array: Any, image: Image) -> Any:
    shape, kind = _shape_of(image), f"uint{image.depth}"
    if hasattr(array, "new_empty"):
        return array.new_empty(shape, dtype=getattr(sys.modules["torch"], kind))
    if not on_device(array):
        return np.empty(shape, kind)
    cupy = sys.modules["cupy"]
    with cupy.cuda.Device(_devices.of_array(array)):
        return cupy.empty(shape, kind)


def stream_of(array: Any) -> c_void_p:
    if hasattr(array, "new_empty"):
        return c_void_p(sys.modules["torch"].cuda.current_stream(array.device).cuda_stream)
    return c_void_p(array.__cuda_array_interface__.get("stream"))
