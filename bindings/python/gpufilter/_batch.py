"""What Preprocess returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gpufilter import _dlpack, _native
from gpufilter._errors import Error

_STORED_AS = {"bfloat16": "uint16"}
# DLPack's numbers for the default stream, and for the per-thread one, which that waits for.
_DEFAULT_STREAMS = (None, 0, 1, 2)


@dataclass(eq=False)
class Batch:
    """A finished tensor. `torch.from_dlpack`, `numpy.from_dlpack` and their like take it with no copy.

    errors: the Error of each source that failed, by its index. Those images are zeros.
    image_grid_thw: for Qwen2-VL, each image's count of patches, as its processor gives them.

    A batch on a GPU is unpickled on the CPU.
    """

    shape: tuple[int, ...]
    dtype: str
    errors: dict[int, Error]
    image_grid_thw: NDArray[np.int64] | None
    _gpu: int | None = field(repr=False)
    _owner: Any = field(repr=False)  # the library's tensor, or an array
    _address: int = field(repr=False)

    @property
    def device(self) -> str:
        return "cpu" if self._gpu is None else f"cuda:{self._gpu}"

    def __len__(self) -> int:
        """The number of sources."""
        return self.shape[0] if self.image_grid_thw is None else len(self.image_grid_thw)

    def _on_host(self) -> NDArray[Any]:
        kind = _STORED_AS.get(self.dtype, self.dtype)
        if self._gpu is None:
            return np.asarray(_dlpack.Memory(self._owner, self._address, self.shape, kind))
        array = np.empty(self.shape, kind)
        _native.call("tensor_copy", self._owner.pointer, _native.address_of(array))
        return array

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if self.dtype == "bfloat16":
            raise TypeError("NumPy has no bfloat16; use torch.from_dlpack, or another dtype")
        if copy is False and self._gpu is not None:
            raise ValueError("a batch on a GPU must be copied to become a NumPy array")
        return np.array(self._on_host(), dtype) if copy else np.asarray(self._on_host(), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (_dlpack.CPU, 0) if self._gpu is None else (_dlpack.CUDA, self._gpu)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        here, host = self.__dlpack_device__(), (_dlpack.CPU, 0)
        there = here if dl_device is None else tuple(dl_device)
        if there == here and not copy:
            if self._gpu is not None and stream not in _DEFAULT_STREAMS:
                self._owner.other_streams.value = True
            return _dlpack.capsule(self._owner, self._address, self.shape, self.dtype, here, max_version)
        if there != host or copy is False:
            raise BufferError(f"the batch is on {self.device}, and can be copied only to the CPU")
        array = self._on_host().copy()
        return _dlpack.capsule(array, array.ctypes.data, self.shape, self.dtype, host, max_version)

    def __reduce__(self) -> tuple[object, ...]:
        return _restored, (self._on_host(), self.dtype, self.errors, self.image_grid_thw)


def _restored(array: NDArray[Any], dtype: str, errors: dict[int, Error], grids: NDArray[np.int64] | None) -> Batch:
    array = np.require(array, requirements=["C", "A", "W"])
    return Batch(array.shape, dtype, errors, grids, None, array, array.ctypes.data)
