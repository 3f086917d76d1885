"""An image file as a caller gives it: a path, or its bytes."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufilter import _native

Source = bytes | bytearray | memoryview | NDArray[np.uint8] | str | os.PathLike[str] | os.PathLike[bytes]


def path_of(source: str | os.PathLike[Any]) -> bytes:
    path = _native.c_string(os.fspath(source), "the path")
    return b"./-" if path == b"-" else path  # the library would read standard input


def bytes_of(source: Any) -> NDArray[np.uint8]:
    """While it lasts, a bytearray cannot be resized, nor a map closed."""
    try:
        view = memoryview(source.__array__() if hasattr(source, "__array__") else source)
    except (TypeError, ValueError):
        raise TypeError(f"a source is a path or a file's bytes, not {type(source).__name__}") from None
    if view.ndim != 1 or view.itemsize != 1:
        raise TypeError("a source is a path or a file's bytes; Context.run filters an array of pixels")
    return np.frombuffer(view if view.contiguous else view.tobytes(), np.uint8)
