"""One list of sources on its way through the library's loader."""

import ctypes
import functools
import os
import weakref
from collections.abc import Sequence
from ctypes import byref, c_bool, c_char_p, c_double, c_size_t, c_void_p
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpufilter import _native, _sources
from gpufilter._batch import Batch
from gpufilter._context import new_handle
from gpufilter._errors import Error, Status


class Loader:
    def __init__(self, gpu: int | None, threads: int | None, max_pixels: int, max_gpu_memory: int) -> None:
        self.gpu, self.pointer = gpu, c_void_p()
        context = new_handle(
            "cpu" if gpu is None else "gpu", max_pixels, gpu=gpu, threads=threads, max_gpu_memory=max_gpu_memory
        )
        weakref.finalize(self, _free_loader, self.pointer, context).atexit = False
        _native.call("loader_new", context, c_bool(gpu is not None), byref(self.pointer))


def _free_loader(pointer: c_void_p, context_that_outlives_it: object) -> None:
    _native.library.gpufilter_loader_free(pointer)


@functools.lru_cache(maxsize=16)
def shared_loader(process: int, gpu: int | None, threads: int | None, max_pixels: int, max_gpu_memory: int) -> Loader:
    """By process, since a loader does not survive a fork."""
    return Loader(gpu, threads, max_pixels, max_gpu_memory)


class _Tensor:
    """Owns a batch's memory. It is left alone at exit, when other handlers may still read it."""

    def __init__(self, loader: Loader) -> None:
        self.pointer, self.other_streams = c_void_p(), c_bool()
        weakref.finalize(self, _free_tensor, self.pointer, self.other_streams, loader).atexit = False


def _free_tensor(pointer: c_void_p, other_streams: c_bool, loader_that_outlives_it: Loader) -> None:
    _native.library.gpufilter_tensor_free(pointer, other_streams)


def _let_go(tensor: _Tensor, chain: c_void_p, data_that_it_reads: object) -> None:
    _native.library.gpufilter_tensor_cancel(tensor.pointer)
    _native.library.gpufilter_chain_free(chain)


def _checked_boxes(boxes: ArrayLike, count: int) -> NDArray[Any]:
    array = np.asarray(boxes)
    if (array.shape != (count, 4) or array.dtype.kind not in "iu") and (count or array.size):
        raise ValueError(f"boxes must be {count} rows of four whole numbers: x, y, width and height")
    # Zeros would mean the whole image to the library, and what does not fit would wrap.
    rows = np.clip(array.reshape(count, 4).astype(float), -(2**31), 2**31 - 1)
    return np.where(rows.any(axis=1, keepdims=True), rows, -1)


def _checked_flops(flops: ArrayLike, count: int) -> NDArray[Any]:
    array = np.asarray(flops)
    if array.shape != (count,) or not np.isin(array, (0, 1)).all():
        raise ValueError(f"flops must be {count} booleans, one for each source")
    return array


class Load:
    """Starts at once. Dropping it cancels it."""

    def __init__(
        self,
        loader: Loader,
        chain: str,
        spec: _native.TensorSpec,
        sources: Sequence[object],
        boxes: ArrayLike | None,
        flops: ArrayLike | None,
    ) -> None:
        self._gpu, self._spec, self._tensor = loader.gpu, spec, _Tensor(loader)
        self._count, self._errors = len(sources), dict[int, Error]()
        items = np.zeros(self._count, _native.ITEM)
        items["size"] = items.itemsize
        if boxes is not None:
            items["box"] = _checked_boxes(boxes, self._count)
        if flops is not None:
            items["flop"] = _checked_flops(flops, self._count)
        data, steps = self._point_at(sources, items), c_void_p()
        # Before the start, so that no interrupt can free what is being read.
        self.cancel = weakref.finalize(self, _let_go, self._tensor, steps, data)
        _native.call("chain_parse_untrusted", chain.encode(), byref(steps))
        arguments = steps, byref(spec), _native.address_of(items), c_size_t(self._count), byref(self._tensor.pointer)
        _native.call("loader_start", loader.pointer, *arguments)

    def _point_at(self, sources: Sequence[Any], items: NDArray[Any]) -> list[bytes]:
        """Other buffers than bytes are copied, since the caller may change them while they are being read."""
        data, paths = list(sources), []
        for index in [index for index, source in enumerate(data) if type(source) is not bytes]:
            source, data[index] = data[index], b""
            try:
                if isinstance(source, str | os.PathLike):
                    data[index] = _sources.path_of(source)
                    paths.append(index)
                else:
                    data[index] = _sources.bytes_of(source).tobytes()
            except (TypeError, ValueError) as failure:
                self._errors[index] = Error(Status.BAD_ARGUMENT, str(failure))
        items["data"] = np.frombuffer(bytes((c_char_p * len(data))(*data)), np.uintp)
        items["length"] = list(map(len, data))
        items["path"][paths] = items["data"][paths]
        items["data"][paths] = 0
        return data

    def finish(self) -> Batch:
        view = _native.TensorView(ctypes.sizeof(_native.TensorView))
        seconds = c_double(_native.SECONDS_BETWEEN_SIGNALS)
        try:
            while not _native.library.gpufilter_tensor_wait(self._tensor.pointer, seconds):
                continue
            _native.call("tensor_get", self._tensor.pointer, byref(view))
            failed = [index for index in range(self._count if view.failures else 0) if view.errors[index]]
            errors = {index: self._errors.get(index) or view.errors[index][0].as_error() for index in failed}
        except Error:
            if self.cancel.alive:
                raise
            raise SystemExit from None  # the interpreter's exit cancelled it, which ends a daemon thread quietly
        finally:
            self.cancel()
        grids = None
        if self._spec.patch:
            sizes = np.array(view.sizes[: 2 * self._count], np.int64).reshape(-1, 2)
            grids = np.insert(sizes[:, ::-1] // self._spec.patch, 0, 1, axis=1)
        dtype = get_args(_native.Element)[self._spec.element]
        return Batch(tuple(view.shape[: view.dimensions]), dtype, errors, grids, self._gpu, self._tensor, view.data)
