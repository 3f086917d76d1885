"""Encoded images to a model's input, with the bits that the Pillow route gives."""

import collections
import functools
import importlib.metadata
import itertools
import os
import re
import sys
from collections.abc import Generator, Iterable, Sequence
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpufilter import _devices, _native
from gpufilter._batch import Batch
from gpufilter._errors import Error
from gpufilter._files import probe
from gpufilter._loader import Load, shared_loader
from gpufilter._recipe import Layout, Method, Recipe, Size, choice
from gpufilter._sources import Source

_PILLOWS_LIMIT = 178_956_970  # past which it refuses a file as a decompression bomb
_FIRST_TRANSPOSING_ORIENTATION = 5


@functools.cache
def _installed_pillow() -> int:
    try:
        version = getattr(sys.modules.get("PIL"), "__version__", None) or importlib.metadata.version("pillow")
    except importlib.metadata.PackageNotFoundError:
        return 13
    number = tuple(map(int, re.findall(r"\d+", version)[:2]))
    return 13 if number >= (13, 0) else 12 if number >= (12, 2) else 11


def _share_of_cores() -> int | None:
    """In a DataLoader's worker."""
    data = sys.modules.get("torch.utils.data")
    worker = data and data.get_worker_info()
    return -(-len(os.sched_getaffinity(0)) // worker.num_workers) if worker else None


def _listed(sources: Iterable[Source]) -> list[Source]:
    if isinstance(sources, str | bytes | bytearray | memoryview | os.PathLike):
        raise TypeError("sources is a list of paths or of files' bytes; put a single one in a list")
    return list(sources)


class Preprocess:
    """Gives what Pillow's `convert("RGB")` and torchvision's Resize, CenterCrop, ToTensor and Normalize do.

    resize: the short side, or (height, width).
    crop: the side, or (height, width), of the centre.
    method: for resizing.
    mean, std: one number, or three, on the scale from 0 to 1.
    orient: turn photos upright, as ImageOps.exif_transpose does.
    pillow: 11, 12 or 13, the version whose resizing to follow; by default the installed one. 11 is any before 12.2.
    threads: by default one for each core, shared out among a DataLoader's workers.
    max_pixels: a larger image fails at once.
    max_gpu_memory: bytes to work in, besides the batches themselves. An image that needs more goes alone.

    It pickles, and works in a forked or spawned process and from any number of threads.
    """

    def __init__(
        self,
        resize: Size | None = None,
        crop: Size | None = None,
        method: Method = "bilinear",
        mean: ArrayLike | None = None,
        std: ArrayLike | None = None,
        *,
        orient: bool = False,
        pillow: int | None = None,
        threads: int | None = None,
        max_pixels: int = _PILLOWS_LIMIT,
        max_gpu_memory: int = 2**30,
    ) -> None:
        choice(method, get_args(Method), "method")
        recipe = Recipe(method=method).normalised(0 if mean is None else mean, 1 if std is None else std)
        recipe = recipe if resize is None else recipe.resized(resize, method)
        self._recipe = recipe if crop is None else recipe.cropped(crop)
        if pillow not in (None, 11, 12, 13):
            raise ValueError(f"pillow must be 11, 12 or 13, not {pillow!r}")
        self._orient, self._pillow = bool(orient), int(pillow or _installed_pillow())
        self._threads = _native.count(threads, "threads") or None
        self._limits = _native.count(max_pixels, "max_pixels", 64), _native.count(max_gpu_memory, "max_gpu_memory", 64)

    def __repr__(self) -> str:
        recipe = self._recipe
        return f"<gpufilter.Preprocess {recipe.chain(self._pillow)!r}, mean={recipe.mean}, std={recipe.std}>"

    def _start(
        self,
        sources: Iterable[Source],
        gpu: int | None,
        spec: _native.TensorSpec,
        boxes: ArrayLike | None,
        flops: ArrayLike | None,
    ) -> Load:
        recipe = self._recipe if boxes is None else self._recipe.for_boxes()
        loader = shared_loader(os.getpid(), gpu, self._threads or _share_of_cores(), *self._limits)
        return Load(loader, recipe.chain(self._pillow), spec, _listed(sources), boxes, flops)

    def __call__(
        self,
        sources: Iterable[Source],
        *,
        device: object = "cpu",
        dtype: object = None,
        layout: Layout = "NCHW",
        boxes: ArrayLike | None = None,
        flops: ArrayLike | None = None,
    ) -> Batch:
        """Makes one tensor of paths or files' bytes. An image that fails is zeros, and is listed in `errors`.

        device: "cpu", "cuda" for the current GPU, or "cuda:N". The bits are the same.
        dtype: "float32" (the default), "float16", "bfloat16", or "uint8" for levels that are not normalised.
        layout: "NCHW" or "NHWC".
        boxes: (x, y, width, height) for each source. That part is cut out and stretched to the final size, in
            place of the resize and crop, as RandomResizedCrop does.
        flops: for each source, whether to mirror it left to right.
        """
        spec = self._recipe.spec(dtype, layout, self._orient)
        return self._start(sources, _devices.named(device), spec, boxes, flops).finish()

    def stream(
        self,
        lists_of_sources: Iterable[Iterable[Source]],
        *,
        device: object = "cpu",
        dtype: object = None,
        layout: Layout = "NCHW",
        boxes: Iterable[ArrayLike] | None = None,
        flops: Iterable[ArrayLike] | None = None,
        ahead: int = 2,
    ) -> Generator[Batch, None, None]:
        """Yields a batch for each list, in order, while the next `ahead` of them are under way.

        `boxes` and `flops` give theirs for each list in turn. The other arguments are those of a call.
        """
        spec, gpu = self._recipe.spec(dtype, layout, self._orient), _devices.named(device)
        rows = zip(lists_of_sources, _or_nones(boxes, "boxes"), _or_nones(flops, "flops"), strict=False)
        loads = (self._start(sources, gpu, spec, its_boxes, its_flops) for sources, its_boxes, its_flops in rows)
        return _finish_in_turn(loads, 0 if ahead == 0 else _native.count(ahead, "ahead"))

    def sizes(self, sources: Iterable[Source]) -> NDArray[np.int64]:
        """The width and height that each source's box must lie in, from its headers. One that fails gets 1 by 1."""
        return np.array([self._size_of(source) for source in _listed(sources)], np.int64).reshape(-1, 2)

    def _size_of(self, source: Source) -> Sequence[int]:
        try:
            info = probe(source)
        except (Error, TypeError, ValueError):
            return 1, 1
        stays_sideways = info.orientation >= _FIRST_TRANSPOSING_ORIENTATION and not self._orient
        # Pillow turns a TIFF upright as it reads it, and so does its plugin for HEIC.
        return (
            (info.height, info.width)
            if stays_sideways and info.format not in ("tiff", "heic")
            else (info.width, info.height)
        )


def _or_nones(values: Iterable[ArrayLike] | None, what: str) -> Generator[ArrayLike | None, None, None]:
    yield from itertools.repeat(None) if values is None else values
    raise ValueError(f"there are more lists of sources than of {what}")


def _finish_in_turn(loads: Iterable[Load], ahead: int) -> Generator[Batch, None, None]:
    """A failure to start one is raised in its turn, after the batches before it."""
    under_way, to_come, failure = collections.deque[Load](), iter(loads), None
    try:
        while True:
            try:
                under_way.extend(itertools.islice(to_come, ahead + 1 - len(under_way)))
            except Exception as error:
                failure, to_come = error, iter(())
            if not under_way:
                break
            yield under_way.popleft().finish()
    finally:
        for load in reversed(under_way):
            load.cancel()
    if failure:
        raise failure
