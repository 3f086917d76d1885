"""Comparing two images, as `gpufilter diff` does."""

import ctypes
import operator
import os
import re
import warnings
from collections.abc import Iterable
from ctypes import byref, c_void_p
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufilter import _arrays, _files, _native
from gpufilter._errors import ImageWarning
from gpufilter._sources import Source, bytes_of

Box = tuple[int, int, int, int]
Picture = Source | NDArray[Any]


@dataclass(frozen=True)
class Difference:
    """What `diff` found. Pairs are of A and then B.

    pixels, largest, psnr and ssim cover all the pages that both have. The sizes, the boxes and the heat map are those
    of `page`: the first that differs, or else 1. A size is (width, height), and a box (x, y, width, height).
    """

    same: bool
    pixels: int
    largest: float
    psnr: float
    ssim: float
    boxes: list[Box]
    sizes: tuple[tuple[int, int], tuple[int, int]]
    pages: tuple[int, int]
    differing_pages: int
    page: int
    heatmap: _arrays.Pixels | None = field(default=None, repr=False, compare=False)

    def __bool__(self) -> bool:
        raise TypeError("a Difference could be taken either way; test its `same`")


def _pixels_of_pillow(image: Any) -> _arrays.Pixels:
    """Converting would clip deep samples, and not converting would take indices or inks for colours."""
    if getattr(image, "n_frames", 1) > 1:
        raise ValueError("this Pillow image has several frames; pass its file, or a copy() of one frame")
    if image.mode[0] in "IF":
        samples = np.asarray(image)
        if image.mode == "F" or samples.min() < 0 or samples.max() > 65535:
            raise ValueError(f"this Pillow image of mode {image.mode} has no 16-bit form; pass its file")
        return samples.astype(np.uint16)
    is_plain = image.mode in ("L", "LA", "RGB") and "transparency" not in image.info
    return np.asarray(image if is_plain else image.convert("RGBA"))


def pixels_of(picture: Any) -> _arrays.Pixels | None:
    """None for a file."""
    if hasattr(picture, "getbands"):
        picture = _pixels_of_pillow(picture)
    return np.ascontiguousarray(picture) if getattr(picture, "ndim", 1) > 1 else None


def _source_of(picture: Picture, held: list[object]) -> _native.Source:
    """It points into what is added to `held`."""
    size = ctypes.sizeof(_native.Source)
    if isinstance(picture, str | os.PathLike):
        return _native.Source(size, _files.regular(picture))
    if (pixels := pixels_of(picture)) is not None:
        held.append(pixels)
        return _native.Source(size, image=ctypes.pointer(_arrays.describe(pixels)))
    held.append(data := bytes_of(picture))
    return _native.Source(size, data=data.ctypes.data, length=data.size)


def box_of(region: Box | str) -> Box:
    if isinstance(region, str) and (match := re.fullmatch(r"(\d+)x(\d+)\+(\d+)\+(\d+)", region, re.IGNORECASE)):
        region = (int(match[3]), int(match[4]), int(match[1]), int(match[2]))
    if not isinstance(region, tuple | list) or len(region) != 4:
        raise ValueError(f"ignore takes a list of regions, each (x, y, width, height) or 'WxH+X+Y', not {region!r}")
    x, y, width, height = map(operator.index, region)
    if min(x, y, width - 1, height - 1) < 0 or max(region) >= 10**9:
        raise ValueError(f"a region to ignore is empty or out of range: {region!r}")
    return x, y, width, height


def _allowance_of(allowed: int | str) -> tuple[int, float]:
    if isinstance(allowed, str) and allowed.endswith("%"):
        return 0, float(allowed[:-1])
    if not hasattr(allowed, "__index__"):
        raise ValueError(f"allow_pixels is a count, or a share such as '0.1%', not {allowed!r}")
    return _native.count(operator.index(allowed) or None, "allow_pixels", 49), 0


def _difference_of(found: _native.DiffResult) -> Difference:
    boxes = [(box[0], box[1], box[2], box[3]) for box in found.boxes[: found.box_count]]
    sizes = (found.widths[0], found.heights[0]), (found.widths[1], found.heights[1])
    heatmap = _arrays.copy_of(found.heatmap) if found.heatmap.pixels else None
    metrics = found.same, found.pixels, found.largest, found.psnr, found.ssim
    return Difference(*metrics, boxes, sizes, tuple(found.pages), found.differing_pages, found.page, heatmap)


def diff(
    a: Picture,
    b: Picture,
    *,
    tolerance: float = 0,
    ignore_antialiasing: bool = False,
    ignore: Iterable[Box | str] = (),
    allow_pixels: int | str = 0,
    srgb: bool = False,
    heatmap: bool = False,
    orient: bool = True,
    range: tuple[float, float] | None = None,
    timeout: float | None = None,
    max_pixels: int | None = None,
    max_memory: int | None = None,
) -> Difference:
    """Compares every page of two images. Each is a path, a file's bytes, an array of pixels or a Pillow image.

    Only files are turned upright. One that cannot be read raises Error, even beside its own copy.

    tolerance: a pixel differs when a sample is off by more than so many levels, of 255.
    ignore_antialiasing: pass edges that are drawn under a pixel apart.
    ignore: regions to leave out, each (x, y, width, height) or "WxH+X+Y".
    allow_pixels: pass a page with up to so many differing pixels, or a share such as "0.1%".
    srgb: compare as displayed. Without it, colour descriptions that differ get a warning.
    heatmap: also draw where they differ.

    The other arguments are those of `load`.
    """
    regions = np.array([box_of(region) for region in ([ignore] if isinstance(ignore, str) else ignore)], np.int32)
    rules = _native.DiffRules(
        ctypes.sizeof(_native.DiffRules),
        tolerance,
        ignore_antialiasing,
        srgb,
        regions.ctypes.data,
        len(regions),
        *_allowance_of(allow_pixels),
        draw=_native.DRAW_ALWAYS if heatmap else 0,
        no_orient=not orient,
        range=_files.range_of(range),
    )
    held = list[object]()
    sources = _source_of(a, held), _source_of(b, held)
    handle = _files.shared_handle(os.getpid(), None, "cpu", max_pixels, max_memory)
    found = _native.DiffResult(ctypes.sizeof(_native.DiffResult))
    try:
        with _files.time_limit(timeout) as rules.deadline:
            _native.call("diff", handle, *map(byref, sources), byref(rules), byref(found))
        for warning in found.warnings[: found.warning_count]:
            warnings.warn(str(warning.as_error()), ImageWarning, stacklevel=2)
        return _difference_of(found)
    finally:
        _native.library.gpufilter_free(c_void_p(found.heatmap.pixels))
