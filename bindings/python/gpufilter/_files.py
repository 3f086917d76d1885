"""Probing, loading and converting image files, on disk or in memory."""

import contextlib
import ctypes
import functools
import os
import stat
import time
import warnings
from collections.abc import Iterable, Iterator
from ctypes import byref, c_size_t, c_void_p
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from gpufilter import _arrays, _devices, _native
from gpufilter._context import Backend, Handle, new_handle
from gpufilter._errors import Error, ImageWarning, Status
from gpufilter._sources import Source, bytes_of, path_of

_USUAL_NAMES = {"jpg": "jpeg", "tif": "tiff"}
_LAST_PAGE = 2**31 - 1
Pages = Literal["all"] | int | tuple[int, int]


@dataclass(frozen=True)
class Info:
    """What a file's headers say.

    The size is that of the upright first page, and `orientation` is EXIF's, from 1 to 8. Frames count as pages.
    """

    format: str
    width: int
    height: int
    channels: int
    depth: int
    orientation: int
    pages: int = 1


def _span_of(data: NDArray[np.uint8]) -> tuple[c_void_p, c_size_t]:
    return _native.address_of(data), c_size_t(data.size)


@contextlib.contextmanager
def _opening(path: bytes) -> Iterator[None]:
    try:
        yield
    except OSError as failure:
        raise Error(Status.IO, f"{os.fsdecode(path)!r}: cannot open: {failure.strerror}") from failure


def regular(source: str | os.PathLike[Any]) -> bytes:
    """A pipe could hold the call for ever, past any timeout."""
    path = path_of(source)
    with _opening(path):
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise Error(Status.IO, f"{os.fsdecode(path)!r}: cannot read: it is not a regular file")
    return path


def read(source: str | os.PathLike[Any]) -> bytes:
    path = regular(source)
    with _opening(path), open(path, "rb") as file:
        return file.read()


@functools.lru_cache(maxsize=4)
def shared_handle(
    process: int, gpu: int | None, backend: Backend, max_pixels: int | None, max_memory: int | None
) -> Handle:
    """By process, since a context does not survive a fork."""
    return new_handle(backend, max_pixels, max_memory, gpu=gpu)


@contextlib.contextmanager
def time_limit(timeout: float | None) -> Iterator[float]:
    """Gives the library's deadline."""
    if timeout is not None and not timeout > 0:
        raise ValueError(f"timeout must be positive, not {timeout}")
    deadline = 0 if timeout is None else time.monotonic() + timeout
    try:
        yield deadline
    except Error as failure:
        if failure.status == Status.CANCELLED and 0 < deadline <= time.monotonic():
            raise Error(Status.TIMEOUT, f"it took over {timeout:g} s; raise the timeout") from None
        raise


def _run(
    name: str,
    arguments: tuple[object, ...],
    options: _native.Options,
    handle: Handle,
    chain: str,
    allow_files: bool,
    timeout: float | None,
    depth: int = 3,
) -> None:
    """Warnings point at the caller who is `depth` frames up."""
    messages = list[bytes]()
    options.size = ctypes.sizeof(options)
    options.on_warning, options.user = _native.APPEND_WARNING, messages
    with time_limit(timeout) as options.deadline, _native.parsed(chain, allow_files) as steps:
        _native.call(name, handle, steps, *arguments, byref(options), None)
    for message in messages:
        warnings.warn(message.decode(errors="replace"), ImageWarning, stacklevel=depth)


def probe(source: Source) -> Info:
    """Reads the headers of a file, given its path or its bytes. Damage among the pixels goes unnoticed."""
    info = _native.Info(ctypes.sizeof(_native.Info))
    if isinstance(source, str | os.PathLike):
        _native.call("probe_file", regular(source), byref(info))
    else:
        data = bytes_of(source)
        _native.call("probe_bytes", *_span_of(data), byref(info))
    extension = _native.library.gpufilter_format_extension(info.format).decode()
    name = _USUAL_NAMES.get(extension, extension)
    return Info(name, info.width, info.height, info.channels, info.depth, info.orientation, info.pages)


def range_of(given: tuple[float, float] | None) -> tuple[float, float]:
    low, high = (0, 0) if given is None else given
    if given is not None and not low < high:
        raise ValueError(f"range must be (low, high), not {given!r}")
    return low, high


def load(
    source: Source,
    chain: str = "",
    *,
    page: int | None = None,
    range: tuple[float, float] | None = None,
    channels: int | None = None,
    depth: int | None = None,
    orient: bool = True,
    strip: bool = False,
    salvage: bool = False,
    backend: Backend = "auto",
    timeout: float | None = None,
    max_pixels: int | None = None,
    max_memory: int | None = None,
    allow_files: bool = False,
) -> _arrays.Pixels:
    """Decodes and filters a file, given its path or its bytes.

    Returns height by width by channels, or height by width for gray, of uint8 or uint16.

    page: or frame, from 1; by default the first, with a warning if there are more.
    range: the values of black and white, in a TIFF of float, signed or 32-bit samples.
    channels: force 1 (gray), 3 (RGB) or 4 (RGBA).
    depth: force 8 or 16 bits.
    orient: turn it upright, as its EXIF says.
    strip: convert its colours to sRGB.
    salvage: give what can be read of a damaged file, with a warning.
    timeout: seconds, after which it fails with Status.TIMEOUT.
    max_pixels: for the source and every step; past it, it fails at once with Status.LIMIT.
    max_memory: likewise for bytes of host memory, shared by all calls with the same limits.
    allow_files: let an argument that starts with @ name a file to read.
    """
    options = _native.Options(
        first_page=_native.count(page, "page"),
        range=range_of(range),
        channels=_native.count(channels, "channels"),
        depth=_native.count(depth, "depth"),
        no_orient=not orient,
        strip=strip,
        salvage=salvage,
    )
    handle = shared_handle(os.getpid(), _devices.of_torch(), backend, max_pixels, max_memory)
    image = _native.Image()
    try:
        if isinstance(source, str | os.PathLike):
            _run("load_file", (regular(source), byref(image)), options, handle, chain, allow_files, timeout)
        else:
            data = bytes_of(source)
            _run("load_bytes", (*_span_of(data), byref(image)), options, handle, chain, allow_files, timeout)
        return _arrays.copy_of(image)
    finally:
        _native.library.gpufilter_free(c_void_p(image.pixels))


def format_named(name: str | None) -> int:
    code = 0 if name is None else int(_native.library.gpufilter_format_named(_native.c_string(name, "format")))
    if name is not None and not code:
        raise ValueError(f"there is no format {name!r}; try jpeg, png, webp, avif, jxl, tiff or gif")
    return code


def _pages_of(pages: Pages | None) -> tuple[int, int]:
    first, last = (1, _LAST_PAGE) if pages == "all" else pages if isinstance(pages, tuple | list) else (pages, pages)
    return _native.count(first, "pages"), _native.count(last, "pages")


def _kept(names: Iterable[str], strip: bool) -> int:
    kinds, given = ["icc", "copyright", "date"], set(names.split(",") if isinstance(names, str) else names)
    if not given <= set(kinds) or (given and not strip):
        raise ValueError(f"keep names what strip=True spares, from {kinds}, not {names!r}")
    return sum(1 << kinds.index(name) for name in given)


def output_options(
    *,
    format: str | None = None,
    pages: Pages | None = None,
    range: tuple[float, float] | None = None,
    quality: int | None = None,
    effort: int | None = None,
    subsampling: int | None = None,
    lossless: bool = False,
    best_compression: bool = False,
    progressive: bool = False,
    max_bytes: int | None = None,
    colors: int | None = None,
    strip_gps: bool = False,
    keep: Iterable[str] = (),
    dpi: float | None = None,
    channels: int | None = None,
    depth: int | None = None,
    orient: bool = True,
    strip: bool = False,
    salvage: bool = False,
) -> _native.Options:
    first_page, last_page = _pages_of(pages)
    return _native.Options(
        ctypes.sizeof(_native.Options),
        format=format_named(format),
        first_page=first_page,
        last_page=last_page,
        range=range_of(range),
        effort=_native.count(effort, "effort"),
        quality=_native.count(quality, "quality"),
        subsampling=_native.count(subsampling, "subsampling"),
        lossless=lossless,
        best_compression=best_compression,
        progressive=progressive,
        max_bytes=_native.count(max_bytes, "max_bytes"),
        colors=_native.count(colors, "colors"),
        strip_gps=strip_gps,
        keep=_kept(keep, strip),
        dpi=dpi or 0,
        channels=_native.count(channels, "channels"),
        depth=_native.count(depth, "depth"),
        no_orient=not orient,
        strip=strip,
        salvage=salvage,
    )


def run_bytes(
    source: Source, options: _native.Options, handle: Handle, chain: str, allow_files: bool, timeout: float | None
) -> bytes:
    data, made = bytes_of(source), _native.Bytes()
    try:
        _run("run_bytes", (*_span_of(data), byref(made)), options, handle, chain, allow_files, timeout, depth=4)
        return made.copy()
    finally:
        _native.library.gpufilter_free(c_void_p(made.data))


def convert(
    source: Source,
    chain: str = "",
    *,
    format: str | None = None,
    pages: Pages | None = None,
    range: tuple[float, float] | None = None,
    quality: int | None = None,
    effort: int | None = None,
    subsampling: int | None = None,
    lossless: bool = False,
    best_compression: bool = False,
    progressive: bool = False,
    max_bytes: int | None = None,
    colors: int | None = None,
    strip_gps: bool = False,
    keep: Iterable[str] = (),
    dpi: float | None = None,
    channels: int | None = None,
    depth: int | None = None,
    orient: bool = True,
    strip: bool = False,
    salvage: bool = False,
    backend: Backend = "auto",
    timeout: float | None = None,
    max_pixels: int | None = None,
    max_memory: int | None = None,
    allow_files: bool = False,
) -> bytes:
    """Filters a file, given its path or its bytes, and returns the bytes that the command would write.

    format: such as "jpeg", "png", "webp", "avif", "jxl", "tiff" or "gif"; by default the source's.
    pages: "all", one number, or (first, last), from 1. By default all if the format is kept, and else the first.
    quality: 1 to 100, for lossy formats; by default 90, or 75 for AVIF.
    effort: 1 (quick) to 9 (small), for WebP, AVIF and JPEG XL.
    subsampling: 420 (the default), 422 or 444, for JPEG and AVIF.
    lossless: for WebP, AVIF and JPEG XL; or for a JPEG that is only turned or has its metadata edited.
    best_compression: smaller and slower.
    progressive: for JPEG.
    max_bytes: take the highest quality, up to `quality`, that fits; Status.LIMIT if none does.
    colors: a palette of 2 to 256, for PNG and GIF.
    strip_gps: remove the position, and keep the other metadata.
    keep: what `strip` spares, from "icc", "copyright" and "date".
    dpi: the resolution to state.
    strip: convert to sRGB and drop all metadata. Otherwise it is kept, with any GPS position.

    The other arguments are those of `load`.
    """
    options = output_options(
        format=format,
        pages=pages,
        range=range,
        quality=quality,
        effort=effort,
        subsampling=subsampling,
        lossless=lossless,
        best_compression=best_compression,
        progressive=progressive,
        max_bytes=max_bytes,
        colors=colors,
        strip_gps=strip_gps,
        keep=keep,
        dpi=dpi,
        channels=channels,
        depth=depth,
        orient=orient,
        strip=strip,
        salvage=salvage,
    )
    handle = shared_handle(os.getpid(), _devices.of_torch(), backend, max_pixels, max_memory)
    data = read(source) if isinstance(source, str | os.PathLike) else source
    return run_bytes(data, options, handle, chain, allow_files, timeout)


def png_of(pixels: _arrays.Pixels) -> bytes:
    handle, made = shared_handle(os.getpid(), None, "cpu", None, None), _native.Bytes()
    try:
        _native.call("save_bytes", handle, None, byref(_arrays.describe(pixels)), byref(made), None, None)
        return made.copy()
    finally:
        _native.library.gpufilter_free(c_void_p(made.data))
