"""Reads torchvision's transforms, of either version, into a recipe."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from gpufilter._errors import CannotMatch
from gpufilter._matching import agrees, following, method_named
from gpufilter._preprocess import Preprocess
from gpufilter._recipe import Recipe

_V2_SCALE = float(np.float32(1 / 255))
_ADVICE = {
    "RandomResizedCrop": "use Resize((height, width)), and pass boxes= with each batch",
    "RandomHorizontalFlip": "leave it out, and pass flops= with each batch",
    "Lambda": "leave it out if it only converts to RGB, which is always done first",
}


def _name_of(transform: object) -> str | None:
    """None for a class of the caller's, which may do anything."""
    kind = type(transform)
    return kind.__name__ if kind.__module__.startswith(("torchvision.transforms.", "torch.nn.")) else None


def _flattened(transform: Any) -> Iterator[Any]:
    name = _name_of(transform)
    if name in ("Compose", "Sequential"):
        for part in transform.transforms if name == "Compose" else transform:
            yield from _flattened(part)
    elif name not in ("Identity", "ToPureTensor"):
        yield transform


def _with_resize(recipe: Recipe, resize: Any) -> Recipe:
    method = method_named(resize.interpolation, "Resize")
    if resize.size is None:
        return replace(recipe.then(f"--resize {resize.max_size}x{resize.max_size},{method}"), size=None, method=method)
    if resize.max_size is not None:
        raise CannotMatch("Resize with both a size and max_size cannot be matched")
    return recipe.resized(resize.size, method)


def _with_picture_step(recipe: Recipe, name: str | None, transform: Any) -> Recipe | None:
    if name == "Resize":
        return _with_resize(recipe, transform)
    if name == "CenterCrop":
        return recipe.cropped(transform.size)
    if name == "Grayscale":
        return replace(recipe.then("--gray"), channels=transform.num_output_channels)
    if name == "RGB":
        return replace(recipe, channels=3)
    return None


def _as_tensor(recipe: Recipe, name: str | None, transform: Any) -> Recipe | None:
    if name == "ImageClassification":  # what a model's weights give as their `transforms()`
        recipe = recipe.resized(transform.resize_size, method_named(transform.interpolation, name))
        return recipe.cropped(transform.crop_size).normalised(transform.mean, transform.std)
    if name in ("PILToTensor", "ToImage"):
        return replace(recipe, dtype="uint8", scale=1)
    return recipe if name == "ToTensor" else None


def _with_tensor_step(recipe: Recipe, name: str | None, transform: Any) -> Recipe | None:
    if name in ("ToDtype", "ConvertImageDtype"):
        if str(transform.dtype) == f"torch.{recipe.dtype}":
            return recipe
        if str(transform.dtype) != "torch.float32":
            raise CannotMatch(
                f"{name}({transform.dtype}) cannot be matched; use float32, and pass dtype= with each batch"
            )
        scale = _V2_SCALE if ".v2." in type(transform).__module__ else 1 / 255
        return replace(recipe, dtype="float32", scale=scale if name != "ToDtype" or transform.scale else 1)
    if name == "Normalize" and recipe.dtype == "float32" and not recipe.mean:
        return recipe.normalised(transform.mean, transform.std)
    if name == "CenterCrop" and not recipe.mean:
        return recipe.cropped(transform.size)
    if name == "Resize":
        raise CannotMatch(
            "Resize of a tensor is not Pillow's, and cannot be matched; put it before ToTensor or ToImage"
        )
    return None


def from_torchvision(transform: object, **options: Any) -> Preprocess:
    """Gives what `transform(Image.open(file).convert("RGB"))` does, or raises CannotMatch.

    It takes a model's `weights.transforms()`, or a Compose of Resize, CenterCrop and Grayscale, then ToTensor,
    PILToTensor or ToImage, then ToDtype or ConvertImageDtype and Normalize.

    options: Preprocess's orient, pillow, threads, max_pixels and max_gpu_memory.
    """
    recipe, is_tensor = Recipe(), False
    for step in _flattened(transform):
        name = _name_of(step)
        following_step = (_with_tensor_step if is_tensor else _with_picture_step)(recipe, name, step)
        if not following_step and not is_tensor:
            following_step, is_tensor = _as_tensor(recipe, name, step), True
        if not following_step:
            title = getattr(step, "__name__", type(step).__name__)
            advice = _ADVICE.get(title, "see help(gpufilter.from_torchvision) for what can, and in which order")
            raise CannotMatch(f"{title} cannot be matched exactly; {advice}")
        recipe = following_step
    if not is_tensor or not callable(transform):
        raise CannotMatch("the transform gives no tensor; end it with ToTensor")
    if not agrees(recipe, lambda image: transform(image.convert("RGB"))):
        raise CannotMatch("this version of torchvision or Pillow gives other values than gpufilter can")
    return following(recipe, **options)
