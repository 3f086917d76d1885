"""The jobs and filters as each peer does them best. Unlike gpufilter, they may decode to gray or at a reduced size."""

import ctypes
import ctypes.util
import functools
import importlib
import multiprocessing.pool
import os
import statistics
import timeit
from collections.abc import Callable
from typing import Any

from measure import CORES

SIDES = {"thumb": 1024, "small": 224}
GPU_PROCESSES = 4  # one cannot keep a card busy
Pair = tuple[str, str]
# Spares the peers page faults, which can cost them 40%.
PEER_MEMORY = {
    "MALLOC_MMAP_THRESHOLD_": "1000000000",
    "MALLOC_TRIM_THRESHOLD_": "4000000000",
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
}


def warm_pool(workers: int = CORES, settings: dict[str, str] | None = None) -> multiprocessing.pool.Pool:
    """Workers with a tuned allocator, and with `settings` in their environment."""
    environment = PEER_MEMORY | (settings or {})
    os.environ.update(environment)
    pool = multiprocessing.get_context("spawn").Pool(workers)
    for name in environment:
        del os.environ[name]
    return pool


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
    module("torch").set_num_threads(1)
    files, transforms = module("torchvision.io"), module("torchvision.transforms.v2.functional")
    steps: dict[str, Callable[[Any], Any]] = {
        "blur-jpeg": lambda image: transforms.gaussian_blur(image, 19, 3.0),
        "thumb": lambda image: transforms.resize(image, None, max_size=SIDES["thumb"]),
        "small": lambda image: transforms.resize(image, [SIDES["small"]] * 2),
        "progressive": lambda image: transforms.resize(image, None, max_size=512),
        "dataset": lambda image: transforms.center_crop(transforms.resize(image, 256), 224),
    }
    batch = 64 if job in ("small", "dataset") else 8
    for start in range(0, len(pairs), batch):
        sources, targets = zip(*pairs[start : start + batch], strict=True)
        decoded = files.decode_jpeg([files.read_file(path) for path in sources], device="cuda")
        results = [steps[job](image).contiguous() for image in decoded]
        module("torch").cuda.synchronize()
        for path, data in zip(targets, files.encode_jpeg(results, quality=90), strict=True):
            files.write_file(path, data.cpu())


def gpu_pool() -> multiprocessing.pool.Pool:
    return multiprocessing.get_context("spawn").Pool(GPU_PROCESSES)


def share_out_to_torchvision(pool: multiprocessing.pool.Pool, job: str, pairs: list[Pair]) -> None:
    pool.map(functools.partial(with_torchvision, job), [pairs[i::GPU_PROCESSES] for i in range(GPU_PROCESSES)], 1)


def median_seconds(run: Callable[[], object]) -> float:
    return statistics.median(timeit.repeat(run, number=1, repeat=11)[2:])


def least_seconds(run: Callable[[], object]) -> float:
    """As bench/kernels.c times a core."""
    return min(timeit.repeat(run, number=1, repeat=9))


def torchvision_resize_seconds(side: int) -> float:
    """The quicker of bytes and floats, in either memory order."""
    torch, transforms = module("torch"), module("torchvision.transforms.v2.functional")
    pixels = torch.randint(0, 256, (side, side, 3), dtype=torch.uint8, device="cuda").permute(2, 0, 1)

    def resize(image: Any) -> None:
        transforms.resize(image, [side // 4] * 2, transforms.InterpolationMode.BICUBIC, antialias=True)
        torch.cuda.synchronize()

    forms = [pixels, pixels.contiguous(), pixels.float(), pixels.contiguous().float()]
    return min(median_seconds(functools.partial(resize, form)) for form in forms)


def one_core_seconds(side: int) -> dict[str, tuple[str, float]]:
    """OpenCV writes into an array that it is given."""
    cv2, numpy, pillow = module("cv2"), module("numpy"), module("PIL.Image")
    cv2.setNumThreads(1)
    pixels = numpy.random.default_rng(1).integers(0, 256, (side, side, 3), numpy.uint8)
    out, gray, image = pixels.copy(), pixels[..., 0].copy(), pillow.fromarray(pixels)
    across, down = pixels.astype(numpy.float32), pixels.astype(numpy.float32)

    def convolve(size: int) -> Callable[[], object]:
        weights = (1 + numpy.arange(size * size) * 7 % 9).reshape(size, size).astype(numpy.float32)
        return functools.partial(cv2.filter2D, pixels, -1, weights / weights.sum(), out)

    def sobel() -> None:
        cv2.Sobel(pixels, cv2.CV_32F, 1, 0, across)
        cv2.Sobel(pixels, cv2.CV_32F, 0, 1, down)
        cv2.convertScaleAbs(cv2.magnitude(across, down, across), out)

    steps: dict[str, Callable[[], object]] = {
        "gray": lambda: cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY, gray),
        "blur 2": lambda: cv2.GaussianBlur(pixels, (13, 13), 2, out),
        "blur 5": lambda: cv2.GaussianBlur(pixels, (31, 31), 5, out),
        "convolve 3x3": convolve(3),
        "convolve 7x7": convolve(7),
        "median 1": lambda: cv2.medianBlur(pixels, 3, out),
        "median 2": lambda: cv2.medianBlur(pixels, 5, out),
        "median 4": lambda: cv2.medianBlur(pixels, 9, out),
        "median 15": lambda: cv2.medianBlur(pixels, 31, out),
        "sobel": sobel,
    }
    times = {name: ("OpenCV", least_seconds(run)) for name, run in steps.items()}
    return times | {"resize 25%": ("Pillow", least_seconds(lambda: image.resize((side // 4,) * 2, pillow.LANCZOS)))}


# Read as OpenCV and its IPP load.
OPENCV_AVX2_ALONE = {"OPENCV_CPU_DISABLE": "AVX512-SKX,AVX512-CLX,AVX512-ICL,AVX_VNNI", "OPENCV_IPP": "avx2"}


def like_step_seconds(step: str, side: int, channels: int, photo: str | None) -> dict[str, float]:
    """Each peer's best time for a box, a blur or a resize, on noise or on the photo repeated.

    OpenCV does not weight colour by alpha, and antialiases only by area. Pillow's resize does both.
    """
    cv2, numpy, pillow = module("cv2"), module("numpy"), module("PIL.Image")
    cv2.setNumThreads(1)
    pixels = numpy.random.default_rng(1).integers(0, 256, (side, side, channels), numpy.uint8)
    if photo:
        tile = numpy.asarray(pillow.open(photo).convert("RGBA"[:channels]))
        pixels = numpy.tile(tile, (side // tile.shape[0] + 1, side // tile.shape[1] + 1, 1))[:side, :side].copy()
    name, argument = step.split()
    amount, _, method = argument.partition(",")
    out, edge = pixels.copy(), cv2.BORDER_REPLICATE
    runs: dict[str, Callable[[], object]] = {}
    if name == "box":
        runs["OpenCV"] = lambda: cv2.blur(pixels, (2 * int(amount) + 1,) * 2, out, borderType=edge)
    elif name == "blur":
        runs["OpenCV"] = lambda: cv2.GaussianBlur(pixels, (6 * int(amount) + 1,) * 2, int(amount), out, borderType=edge)
    else:
        size, image = (side * int(amount.rstrip("%")) // 100,) * 2, pillow.fromarray(pixels)
        runs["Pillow"] = lambda: image.resize(size, pillow.BOX if method else pillow.LANCZOS)
        if method:
            runs["OpenCV"] = lambda: cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    return {peer: least_seconds(run) for peer, run in runs.items()}


def one_core_gray_seconds(side: int) -> dict[str, float]:
    cv2, numpy = module("cv2"), module("numpy")
    cv2.setNumThreads(1)
    pixels = numpy.random.default_rng(1).integers(0, 256, (side, side), numpy.uint8)
    out, clahe = pixels.copy(), cv2.createCLAHE(3)
    return {
        "canny 50,150": least_seconds(lambda: cv2.Canny(pixels, 50, 150, out)),
        "clahe 3": least_seconds(lambda: clahe.apply(pixels, out)),
    }


CPU_PEERS = {"OpenCV": with_opencv, "libvips": with_libvips, "Pillow": with_pillow}
