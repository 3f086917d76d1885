"""Random crops, to pass to Preprocess as `boxes`."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

_TRIES = 10


def random_boxes(
    sizes: ArrayLike,
    scale: tuple[float, float] = (0.08, 1.0),
    ratio: tuple[float, float] = (3 / 4, 4 / 3),
    rng: np.random.Generator | int | None = None,
) -> NDArray[np.int64]:
    """Draws (x, y, width, height) in each (width, height), from the distribution of RandomResizedCrop.

    scale: the least and most share of the area.
    ratio: the least and most width over height.
    rng: a generator or a seed.
    """
    if not (0 < scale[0] <= scale[1] and 0 < ratio[0] <= ratio[1]):
        raise ValueError("scale and ratio must each be (least, most), above zero")
    whole, draw = np.asarray(sizes, np.int64).reshape(-1, 1, 2), np.random.default_rng(rng)
    areas = whole.prod(axis=2) * draw.uniform(*scale, (len(whole), _TRIES))
    shapes = np.exp(draw.uniform(np.log(ratio[0]), np.log(ratio[1]), areas.shape))
    tries = np.rint(np.sqrt(np.stack([areas * shapes, areas / shapes], axis=2))).astype(np.int64)
    fits = ((tries > 0) & (tries <= whole)).all(axis=2)
    # Where no try fits, the largest part of an allowed shape is taken from the centre.
    whole, found = whole[:, 0], fits.any(axis=1, keepdims=True)
    largest = np.clip(np.rint(whole[:, ::-1] * [ratio[1], 1 / ratio[0]]).astype(np.int64), 1, whole)
    sides = np.where(found, tries[np.arange(len(whole)), fits.argmax(axis=1)], largest)
    return np.hstack([np.where(found, draw.integers(0, whole - sides + 1), (whole - sides) // 2), sides])
