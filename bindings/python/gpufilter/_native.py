"""gpufilter.h for ctypes, which releases the GIL in each call. A struct with a size may stop short of the header's."""

import contextlib
import ctypes
import operator
import os
import re
from collections.abc import Iterator
from ctypes import (
    POINTER,
    byref,
    c_bool,
    c_char,
    c_char_p,
    c_double,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint64,
    c_void_p,
)
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from gpufilter._errors import Error, Status

_NAME = "libgpufilter.so.1"
_OWN = Path(__file__).with_name(_NAME)
library = ctypes.CDLL(os.environ.get("GPUFILTER_LIBRARY") or (str(_OWN) if _OWN.exists() else _NAME))
library.gpufilter_format_extension.restype = c_char_p
library.gpufilter_tensor_wait.restype = c_bool

# Waits are cut into pieces, since a signal does not always wake the main thread, which alone runs its handler.
SECONDS_BETWEEN_SIGNALS = 0.1

_OnWarning = ctypes.CFUNCTYPE(None, ctypes.py_object, c_char_p)
# To the list that is `user`. A callback in Python would run signal handlers, and ctypes would drop what they raise.
APPEND_WARNING = _OnWarning(list.append)
_FLAG = re.compile(r"--(max-pixels|max-memory|salvage|format|quality|lossless|pages|range|srgb)\b")


class Failure(ctypes.Structure):
    _fields_ = [("status", c_int), ("path", c_char_p), ("message", c_char * 512)]

    def as_error(self) -> Error:
        place = f"{os.fsdecode(self.path)!r}: " if self.path else ""
        message = self.message.decode(errors="replace")
        if self.status != Status.BAD_ARGUMENT:  # which quotes the caller
            message = _FLAG.sub(lambda flag: flag[1].replace("-", "_") + "=", message)
        return Error(self.status, place + message)


class Config(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("backend", c_int),
        ("decode", c_int),
        ("use_gpu_index", c_bool),
        *[(name, c_int) for name in ["gpu_index", "threads", "streams", "tile_rows"]],
        ("max_pixels", c_uint64),
        ("max_memory", c_uint64),
        ("gpu_timeout", c_double),
        ("max_gpu_memory", c_uint64),
        ("all_gpus", c_bool),
        ("gpus", POINTER(c_int)),
        ("gpu_count", c_int),
    ]


class Options(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("on_warning", _OnWarning),
        ("on_span", c_void_p),
        ("on_progress", c_void_p),
        ("user", ctypes.py_object),
        ("batch_size", c_size_t),
        *[(name, c_int) for name in ["depth", "channels", "format", "quality", "subsampling"]],
        *[
            (name, c_bool)
            for name in ["best_compression", "lossless", "no_orient", "strip", "salvage", "in_place", "verify"]
        ],
        ("on_loss", c_void_p),
        ("on_replace", c_void_p),
        *[(name, c_bool) for name in ["allow_loss", "keep_times", "check_only"]],
        ("deadline", c_double),
        ("range", c_double * 2),
        *[(name, c_int) for name in ["first_page", "last_page", "effort", "size_number"]],
        *[(name, c_bool) for name in ["progressive", "strip_gps"]],
        *[(name, c_int) for name in ["keep", "colors"]],
        ("max_bytes", ctypes.c_uint64),
        ("dpi", c_double),
    ]


class Info(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        *[(name, c_int) for name in ["format", "width", "height", "channels", "depth", "orientation", "pages"]],
    ]


class Image(ctypes.Structure):
    _fields_ = [
        ("pixels", c_void_p),
        ("stride", c_size_t),
        ("width", c_int32),
        ("height", c_int32),
        ("channels", c_int),
        ("depth", c_int),
    ]


class Bytes(ctypes.Structure):
    _fields_ = [("data", c_void_p), ("size", c_size_t)]

    def copy(self) -> bytes:
        return bytes((c_char * self.size).from_address(self.data))


class Source(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("path", c_char_p),
        ("data", c_void_p),
        ("offset", c_uint64),
        ("length", c_uint64),
        ("image", POINTER(Image)),
    ]


class Notice(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("member", c_char_p),
        ("status", c_int),
        ("message", c_char_p),
        ("lost_part", c_char_p),
    ]


OnNotice = ctypes.CFUNCTYPE(None, c_void_p, POINTER(Notice))


class Shard(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        *[(name, c_char_p) for name in ["input", "output"]],
        ("keep_extension", c_bool),
        ("on_notice", OnNotice),
    ]


class ShardResult(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        *[
            (name, c_uint64)
            for name in ["members", "images", "bytes", "failed_samples", "decoded_on_gpu", "filtered_on_gpu"]
        ],
    ]


DRAW_ALWAYS = 2


class DiffRules(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("tolerance", c_double),
        *[(name, c_bool) for name in ["ignore_antialiasing", "srgb"]],
        ("ignore", c_void_p),
        ("ignore_count", c_size_t),
        ("allow_pixels", c_uint64),
        ("allow_percent", c_double),
        ("draw", c_int),
        *[(name, c_void_p) for name in ["on_drawn", "user"]],
        ("no_orient", c_bool),
        ("range", c_double * 2),
        ("deadline", c_double),
    ]


class DiffResult(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        *[(name, c_bool) for name in ["same", "same_bytes"]],
        ("pages", c_int * 2),
        ("differing_pages", c_int),
        ("pixels", c_uint64),
        *[(name, c_double) for name in ["largest", "psnr", "ssim"]],
        ("page", c_int),
        *[(name, c_int32 * 2) for name in ["widths", "heights"]],
        ("heatmap", Image),
        *[(name, c_int) for name in ["box_count", "warning_count"]],
        ("boxes", c_int32 * 4 * 1000),
        ("warnings", Failure * 8),
    ]


class TensorSpec(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        *[(name, c_int) for name in ["width", "height", "channels"]],
        ("stretch", c_char_p),
        ("element", c_int),
        ("layout", c_int),
        ("scale", c_double),
        ("mean", c_double * 3),
        ("std", c_double * 3),
        ("no_orient", c_bool),
        *[(name, c_int) for name in ["patch", "merge", "frames"]],
        ("least_pixels", c_int64),
        ("most_pixels", c_int64),
    ]


class TensorView(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("data", c_void_p),
        ("bytes", c_size_t),
        ("dimensions", c_int),
        ("shape", c_int64 * 4),
        ("failures", c_size_t),
        ("errors", POINTER(POINTER(Failure))),
        ("sizes", POINTER(c_int32)),
    ]


Element = Literal["float32", "float16", "bfloat16", "uint8"]
# In NumPy, which fills a whole array at once.
ITEM = np.dtype(
    [*[(name, np.uintp) for name in ["size", "path", "data", "length"]], ("box", np.int32, 4), ("flop", bool)],
    align=True,
)


def call(name: str, *arguments: object) -> None:
    failure = Failure()
    if getattr(library, f"gpufilter_{name}")(*arguments, byref(failure)):
        raise failure.as_error()


def address_of(array: NDArray[Any]) -> c_void_p:
    return c_void_p(array.ctypes.data)


def c_string(text: str | bytes, what: str) -> bytes:
    """C would take a NUL for its end."""
    if not isinstance(text, str | bytes):
        raise TypeError(f"{what} must be text, not {type(text).__name__}")
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError(f"{what} contains a NUL")
    return encoded


def count(value: int | None, what: str, bits: int = 31) -> int:
    """None is the library's 0, for its default. ctypes would let a large number wrap."""
    if value is not None and not 0 < operator.index(value) < 2**bits:
        raise ValueError(f"{what} is out of range: {value}")
    return 0 if value is None else operator.index(value)


@contextlib.contextmanager
def parsed(chain: str, allow_files: bool) -> Iterator[c_void_p]:
    handle = c_void_p()
    call("chain_parse" if allow_files else "chain_parse_untrusted", c_string(chain, "the chain"), byref(handle))
    try:
        yield handle
    finally:
        library.gpufilter_chain_free(handle)
