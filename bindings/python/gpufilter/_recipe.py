"""What preprocessing does to an image, as a chain and a tensor's spec."""

import ctypes
import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike

from gpufilter import _native

Method = Literal["bilinear", "bicubic", "lanczos", "box", "nearest"]
Layout = Literal["NCHW", "NHWC"]
Size = int | Sequence[int]

_PATCHES = len(get_args(Layout))
_LONGEST_SIDE = 100_000_000


class Patches(NamedTuple):
    patch: int
    merge: int
    frames: int
    least_pixels: int
    most_pixels: int


def choice(value: object, options: tuple[str, ...], what: str) -> int:
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{what} must be one of {', '.join(options)}, not {value!r}")
    return options.index(value)


def _sides(size: Size, what: str) -> list[int]:
    sides = [operator.index(side) for side in np.array(size, object).flat]
    if len(sides) not in (1, 2) or not all(0 < side <= _LONGEST_SIDE for side in sides):
        raise ValueError(f"{what} must be one side or (height, width), from 1 to {_LONGEST_SIDE}, not {size!r}")
    return sides


@dataclass(frozen=True)
class Recipe:
    """Each method gives it with one more step. Sizes are (height, width), as torchvision has them."""

    like: str = "torchvision"
    steps: tuple[str, ...] = ()
    size: tuple[int, int] | None = None  # of every result, if the steps fix it
    method: Method = "bilinear"
    channels: int = 3
    scale: float = 1 / 255
    mean: tuple[float, ...] = ()
    std: tuple[float, ...] = ()
    patches: Patches | None = None
    dtype: _native.Element = "float32"

    def then(self, step: str) -> "Recipe":
        return replace(self, steps=(*self.steps, step))

    def resized(self, size: Size, method: Method) -> "Recipe":
        """One number is the short side's."""
        choice(method, get_args(Method), "method")
        sides = _sides(size, "resize")
        exact = (sides[0], sides[1]) if len(sides) == 2 else None
        step = f"--resize {sides[-1]}x{sides[0]}{'!' if exact else '^'},{method}"
        return replace(self.then(step), size=exact, method=method)

    def cropped(self, size: Size) -> "Recipe":
        sides = _sides(size, "crop")
        return replace(self.then(f"--crop {sides[-1]}x{sides[0]}"), size=(sides[0], sides[-1]))

    def normalised(self, mean: ArrayLike, std: ArrayLike) -> "Recipe":
        return replace(self, mean=self._for_channels(mean, "mean"), std=self._for_channels(std, "std"))

    def _for_channels(self, values: ArrayLike, what: str) -> tuple[float, ...]:
        numbers = tuple(map(float, np.ravel(values)))
        if len(numbers) not in (1, self.channels) or not all(map(math.isfinite, numbers)):
            raise ValueError(f"{what} must be a finite number, or one for each of {self.channels} channels")
        if what == "std" and not all(numbers):
            raise ValueError("std must not be zero")
        return numbers * (self.channels // len(numbers))

    def for_boxes(self) -> "Recipe":
        """A box is stretched to the final size, in place of every resize and crop."""
        moves = [step.startswith(("--resize", "--crop")) for step in self.steps]
        if not any(moves):
            return self
        if not self.size:
            raise ValueError("boxes are stretched to one size; give resize as (height, width), or add a crop")
        first = moves.index(True)
        recipe = replace(self, steps=self.steps[:first]).resized(self.size, self.method)
        later = [step for step, is_move in zip(self.steps[first:], moves[first:], strict=True) if not is_move]
        return replace(recipe, steps=(*recipe.steps, *later))

    def chain(self, pillow: int) -> str:
        return " ".join([f"--like {self.like} --pillow {pillow}", *self.steps])

    def spec(self, dtype: object, layout: Layout, orient: bool) -> _native.TensorSpec:
        height, width = self.size or (0, 0)
        # The text of a NumPy or PyTorch type ends in its name.
        name = self.dtype if dtype is None else getattr(dtype, "__name__", str(dtype).removeprefix("torch."))
        spec = _native.TensorSpec(
            ctypes.sizeof(_native.TensorSpec),
            width,
            height,
            self.channels,
            element=choice(name, get_args(_native.Element), "dtype"),
            layout=choice(layout, get_args(Layout), "layout"),
            scale=self.scale,
            mean=self.mean,
            std=self.std,
            no_orient=not orient,
        )
        if self.patches:
            if spec.layout:
                raise ValueError("patches have no other layout")
            spec.layout, spec.stretch = _PATCHES, self.method.encode()
            spec.patch, spec.merge, spec.frames, spec.least_pixels, spec.most_pixels = self.patches
        return spec
