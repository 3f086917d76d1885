"""Reads the Pillow-based image processors of Hugging Face's transformers into a recipe."""

from dataclasses import replace
from typing import Any

from gpufilter._errors import CannotMatch
from gpufilter._matching import agrees, following, method_named
from gpufilter._preprocess import Preprocess
from gpufilter._recipe import Patches, Recipe

# DINOv2 has Bit's.
_FAMILIES = [f"{name}ImageProcessor" for name in ("CLIP", "Siglip", "ViT", "Bit", "Qwen2VL")]


def _check_kind(processor: Any) -> None:
    name = type(processor).__name__
    family = name.removesuffix("Pil").removesuffix("Fast")
    if family not in _FAMILIES or not type(processor).__module__.startswith("transformers."):
        raise CannotMatch(f"{name} cannot be matched; these can: {', '.join(_FAMILIES)}")
    if name.endswith("Fast") or getattr(processor, "backend", "pil") != "pil":
        raise CannotMatch(
            f"{name} resizes with torchvision, not Pillow, and cannot be matched; "
            'load it with backend="pil", or with use_fast=False before transformers 5'
        )
    if getattr(processor, "do_pad", None):
        raise CannotMatch(f"{name} with do_pad cannot be matched")


def _given(size: Any) -> dict[str, int]:
    return {key: value for key, value in dict(size).items() if value is not None}


def _with_patches(recipe: Recipe, processor: Any) -> Recipe:
    if not processor.do_resize:
        raise CannotMatch(f"{type(processor).__name__} without do_resize cannot be matched")
    size = _given(processor.size)
    limits = size["shortest_edge"], size["longest_edge"]
    # Before version 5, these two take the place of the size.
    if not hasattr(processor, "backend"):
        limits = processor.min_pixels or limits[0], processor.max_pixels or limits[1]
    patches = Patches(processor.patch_size, processor.merge_size, processor.temporal_patch_size, *limits)
    return replace(recipe, patches=patches)


def _with_geometry(recipe: Recipe, processor: Any) -> Recipe:
    if hasattr(processor, "merge_size"):
        return _with_patches(recipe, processor)
    if processor.do_resize:
        size = _given(processor.size)
        if set(size) not in ({"shortest_edge"}, {"height", "width"}):
            raise CannotMatch(f"{type(processor).__name__} with the size {size} cannot be matched")
        recipe = recipe.resized(size.get("shortest_edge") or (size["height"], size["width"]), recipe.method)
    if getattr(processor, "do_center_crop", None):
        crop = _given(processor.crop_size)
        recipe = recipe.cropped((crop["height"], crop["width"]))
    return recipe


def from_hf(processor: Any, **options: Any) -> Preprocess:
    """Gives the `pixel_values` of `processor(Image.open(file))`, or raises CannotMatch.

    It takes the Pillow-based processors of CLIP, SigLIP, ViT, DINOv2 and Qwen2-VL, or a processor that holds one. For
    one that does not convert to RGB, it follows `Image.open(file).convert("RGB")`.

    options: Preprocess's orient, pillow, threads, max_pixels and max_gpu_memory.
    """
    processor = getattr(processor, "image_processor", processor)
    _check_kind(processor)
    name = type(processor).__name__
    recipe = _with_geometry(Recipe("transformers", method=method_named(processor.resample, name)), processor)
    recipe = replace(recipe, scale=processor.rescale_factor if processor.do_rescale else 1)
    if processor.do_normalize:
        recipe = recipe.normalised(processor.image_mean, processor.image_std)

    def theirs(image: Any) -> Any:
        converts = getattr(processor, "do_convert_rgb", None)
        return processor(image if converts else image.convert("RGB"), return_tensors="np")["pixel_values"]

    # Some versions drop alpha, and later ones lay it on white.
    for candidate in recipe, replace(recipe, steps=("--flatten", *recipe.steps)):
        if agrees(candidate, theirs):
            return following(candidate, **options)
    raise CannotMatch(f"{name}, in this version or with these settings, gives other values than gpufilter can")
