"""What from_torchvision and from_hf share."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np

from gpufilter._errors import CannotMatch
from gpufilter._preprocess import Preprocess
from gpufilter._recipe import Method, Recipe

_PILLOWS_METHODS: dict[object, Method] = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic", 4: "box"}


def method_named(value: object, owner: str) -> Method:
    """From torchvision's names and modes, and Pillow's numbers."""
    name = getattr(value, "value", value)
    for number, method in _PILLOWS_METHODS.items():
        if name in (number, method, f"{method}-exact"):
            return method
    raise CannotMatch(f"{owner} resizes by {value!r}; only {', '.join(_PILLOWS_METHODS.values())} can be matched")


def following(recipe: Recipe, **options: Any) -> Preprocess:
    made = Preprocess(None, None, "bilinear", None, None, **options)  # so that these are no options
    made._recipe = recipe
    return made


def agrees(recipe: Recipe, theirs: Callable[[Any], Any]) -> bool:
    """On one image with alpha. It catches a later version, or a setting, that does what we do not know of."""
    from PIL import Image

    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (203, 317, 4), np.uint8))
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=0)
    batch = following(recipe, threads=1)([file.getvalue()])
    if batch.errors:
        raise batch.errors[0]
    ours, expected = np.asarray(batch), np.asarray(theirs(image))
    return ours.squeeze().shape == expected.squeeze().shape and bool((ours.squeeze() == expected.squeeze()).all())
