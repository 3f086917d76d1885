"""The Pillow route, written out with Pillow and NumPy alone, and what compares with it."""

import functools
import importlib
import io
import os
import warnings

import numpy as np
import pytest
from PIL import Image
from tool import CORPUS, noise

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
# Files that Pillow opens and gpufilter refuses, with words of the refusal.
REFUSED = {"xcsn0g01.png": "CRC"}


def required(module):
    """CI has it, so there it is no reason to skip."""
    return importlib.import_module(module) if os.environ.get("CI") else pytest.importorskip(module)


def encoded(image, form="PNG", **how):
    file = io.BytesIO()
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(file, form, **how)
    return file.getvalue()


def noise_files(*sizes):
    return [encoded(noise(*size, seed=seed), compress_level=0) for seed, size in enumerate(sizes)]


def opened(source):
    return Image.open(io.BytesIO(source) if isinstance(source, bytes) else source)


def short_side_to(image, side, method=Image.BILINEAR):
    return image.resize([int(side * each / min(image.size)) for each in image.size], method)


def centre_of(image, width, height):
    left, top = (
        round((have - want) / 2) if have >= want else -((want - have) // 2)
        for have, want in zip(image.size, (width, height), strict=True)
    )
    return image.crop((left, top, left + width, top + height))


def as_tensor(image, mean=0, std=1):
    scaled = np.asarray(image, np.float32) / np.float32(255)
    return ((scaled - np.float32(mean)) / np.float32(std)).transpose(2, 0, 1)


def assert_same_bits(actual, expected, about=""):
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), about
    kind = f"u{actual.itemsize}"
    wrong = np.count_nonzero(actual.view(kind) != expected.view(kind))
    assert wrong == 0, f"{about}: {wrong} of {actual.size} elements differ"


@functools.cache
def corpus():
    """Each file that Pillow opens, with its image."""
    found = {}
    for path in sorted(CORPUS.glob("*/*")):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                image = Image.open(path)
                image.convert("RGB")
            found[path] = image
        except (OSError, SyntaxError, ValueError):
            continue
    if not found:
        pytest.skip(f"there is no corpus in {CORPUS}")
    return found


def check_corpus(pre, route, device, **how):
    """`route` takes an image that Pillow has opened to its part of the tensor."""
    batch = pre(list(corpus()), device=device, **how)
    grids = batch.image_grid_thw
    parts = np.asarray(batch) if grids is None else np.split(np.asarray(batch), grids.prod(axis=1).cumsum()[:-1])
    for index, (path, image) in enumerate(corpus().items()):
        refusal = REFUSED.get(path.name)
        if refusal:
            assert refusal in str(batch.errors[index]) and not parts[index].any()
        else:
            assert index not in batch.errors, batch.errors[index]
            assert_same_bits(parts[index], route(image), path)
