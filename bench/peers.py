"""The batch jobs as each peer does them best. Unlike gpufilter, they may decode to gray or at a reduced size."""

import ctypes
import ctypes.util
import functools
import importlib
import os
from collections.abc import Callable
from typing import Any

SIDES = {"thumb": 1024, "small": 224}
Pair = tuple[str, str]


def module(name: str) -> Any:
    return importlib.import_module(name)


def with_opencv(job: str, source: str, target: str) -> None:
    cv2 = module("cv2")
    cv2.setNumThreads(1)
    how = (
        cv2.IMREAD_GRAYSCALE
        if job == "gray-png"
        else cv2.IMREAD_REDUCED_COLOR_2
        if job == "thumb"
        else cv2.IMREAD_COLOR
    )
    image = cv2.imread(source, how)
    if job == "thumb":
        factor = SIDES[job] / max(image.shape)
        image = cv2.resize(image, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
    elif job == "small":
        image = cv2.resize(image, (SIDES[job], SIDES[job]), interpolation=cv2.INTER_LINEAR)
    elif job != "gray-png":
        image = cv2.GaussianBlur(image, (19, 19), 3)
    assert cv2.imwrite(target, image, [] if job.endswith("png") else [cv2.IMWRITE_JPEG_QUALITY, 90])


def with_pillow(job: str, source: str, target: str) -> None:
    image = module("PIL.Image").open(source)
    if job == "gray-png":
        image.draft("L", image.size)
    elif job == "thumb":
        image.thumbnail((SIDES[job], SIDES[job]), module("PIL.Image").LANCZOS)
    elif job == "small":
        image = image.resize((SIDES[job], SIDES[job]), module("PIL.Image").LANCZOS)
    else:
        image = image.filter(module("PIL.ImageFilter").GaussianBlur(3))
    image.save(target, quality=90)


@functools.cache
def libvips() -> ctypes.CDLL:
    """LIBVIPS may name the library file."""
    library = ctypes.CDLL(os.environ.get("LIBVIPS") or ctypes.util.find_library("vips") or "libvips.so.42")
    library.vips_init(b"bench")
    library.vips_concurrency_set(1)
    library.vips_cache_set_max(0)
    library.vips_image_new_from_file.restype = ctypes.c_void_p
    return library


def with_libvips(job: str, source: str, target: str) -> None:
    vips, made = libvips(), ctypes.c_void_p()
    black_and_white, force_size = 1, 3
    if job in SIDES:
        exactly = [b"size", force_size] * (job == "small")
        vips.vips_thumbnail(source.encode(), ctypes.byref(made), SIDES[job], *exactly, None)
    else:
        loaded = ctypes.c_void_p(vips.vips_image_new_from_file(f"{source}[access=sequential]".encode(), None))
        if job == "gray-png":
            vips.vips_colourspace(loaded, ctypes.byref(made), black_and_white, None)
        else:
            vips.vips_gaussblur(loaded, ctypes.byref(made), ctypes.c_double(3), None)
        vips.g_object_unref(loaded)
    settings = "" if job.endswith("png") else "[Q=90,subsample-mode=on]"
    assert vips.vips_image_write_to_file(made, (target + settings).encode(), None) == 0
    vips.g_object_unref(made)


def with_torchvision(job: str, pairs: list[Pair]) -> None:
    """nvJPEG both ways, in batches."""
    files, transforms = module("torchvision.io"), module("torchvision.transforms.v2.functional")
    steps: dict[str, Callable[[Any], Any]] = {
        "blur-jpeg": lambda image: transforms.gaussian_blur(image, 19, 3.0),
        "thumb": lambda image: transforms.resize(image, None, max_size=SIDES["thumb"]),
        "small": lambda image: transforms.resize(image, [SIDES["small"]] * 2),
    }
    batch = 64 if job == "small" else 8
    for start in range(0, len(pairs), batch):
        sources, targets = zip(*pairs[start : start + batch], strict=True)
        decoded = files.decode_jpeg([files.read_file(path) for path in sources], device="cuda")
        results = [steps[job](image).contiguous() for image in decoded]
        module("torch").cuda.synchronize()
        for path, data in zip(targets, files.encode_jpeg(results, quality=90), strict=True):
            files.write_file(path, data.cpu())


CPU_PEERS = {"OpenCV": with_opencv, "libvips": with_libvips, "Pillow": with_pillow}
