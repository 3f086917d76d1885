"""The library's context, as an object that may be copied, pickled or inherited by a fork."""

import ctypes
import os
import weakref
from collections.abc import Sequence
from ctypes import byref, c_void_p
from typing import Literal, TypeVar, cast, get_args

import numpy as np

from gpufilter import _arrays, _devices, _native

Array = TypeVar("Array")
Backend = Literal["auto", "gpu", "cpu", "reference"]


class Handle(c_void_p):
    """Calls hold one, so a context that is closed meanwhile is freed after them."""


def new_handle(
    backend: Backend,
    max_pixels: int | None = None,
    max_memory: int | None = None,
    *,
    gpu: int | None = None,
    gpus: Sequence[int] | Literal["all"] | None = None,
    threads: int | None = None,
    max_gpu_memory: int = 0,
) -> Handle:
    if backend not in get_args(Backend):
        raise ValueError(f"backend must be one of {', '.join(get_args(Backend))}, not {backend!r}")
    indices = [] if gpus is None or isinstance(gpus, str) and gpus == "all" else list(gpus)
    config = _native.Config(
        ctypes.sizeof(_native.Config),
        get_args(Backend).index(backend),
        use_gpu_index=gpu is not None,
        gpu_index=gpu or 0,
        threads=threads or 0,
        max_pixels=_native.count(max_pixels, "max_pixels", 64),
        max_memory=_native.count(max_memory, "max_memory", 64),
        max_gpu_memory=max_gpu_memory,
        all_gpus=isinstance(gpus, str),
        gpus=(ctypes.c_int * len(indices))(*indices),
        gpu_count=len(indices),
    )
    handle = Handle()
    _native.call("context_new", byref(config), byref(handle))
    # In a forked child, freeing the parent's context does nothing.
    weakref.finalize(handle, _native.library.gpufilter_context_free, c_void_p(handle.value)).atexit = False
    return handle


class Context:
    """Filters arrays, and owns the threads, the GPU and their memory. Keep one, and call it from any threads.

    It works on the GPU that an array is on. For NumPy arrays it takes PyTorch's current one, or else the freest.
    A copy, or the same object in another process, has threads and memory of its own.
    """

    def __init__(self, backend: Backend = "auto") -> None:
        self._backend, self._closed = backend, False
        self._handles = dict[tuple[int, int | None], Handle]()  # by process and GPU
        self._own_handle(_devices.of_torch())

    def close(self) -> None:
        """Frees the context once the calls that are under way have ended."""
        self._closed, self._handles = True, {}

    def __enter__(self) -> "Context":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_handles": {}}

    def _own_handle(self, gpu: int | None) -> Handle:
        handles, key = self._handles, (os.getpid(), gpu)
        if self._closed:
            raise ValueError("the context is closed")
        if key not in handles:
            handles.setdefault(key, new_handle(self._backend, gpu=gpu))
        return handles[key]

    def run(self, chain: str, image: Array, *, allow_files: bool = True) -> Array:
        """Filters a NumPy array, or a PyTorch or CuPy array that stays on the GPU.

        An image is height by width, or height by width by 1 to 4 channels, of uint8 or uint16. Its rows may be any
        distance apart, but each must be contiguous. The result is a new array of the same kind, on the same device.
        One channel comes back as two dimensions.

        For a chain from strangers, pass `allow_files=False`: an argument that starts with @ names a file to read.
        """
        gpu = _devices.of_array(image) if _arrays.on_device(image) else _devices.of_torch()
        handle, shape = self._own_handle(gpu), _native.Image()
        if not isinstance(image, np.ndarray) and not _arrays.on_device(image):
            raise TypeError("an image is a NumPy array, or an array on the GPU; try numpy.asarray")
        source = _arrays.describe(image)
        with _native.parsed(chain, allow_files) as steps:
            if "--trim" in chain and isinstance(image, np.ndarray):  # only the pixels tell the size
                try:
                    _native.call("load_pixels", handle, steps, byref(source), byref(shape), None, None)
                    return cast(Array, _arrays.copy_of(shape))
                finally:
                    _native.library.gpufilter_free(c_void_p(shape.pixels))
            _native.call("output_shape", steps, byref(source), byref(shape), None)
            result: Array = _arrays.new_like(image, shape)
            arguments = (handle, steps, byref(source), byref(_arrays.describe(result)))
            if _arrays.on_device(image):
                _native.call("run_device", *arguments, _arrays.stream_of(image), None, None)
            else:
                _native.call("run_pixels", *arguments, None, None)
        return result
