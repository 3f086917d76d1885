"""`make bench-tensors`: small JPEGs in memory to normalised 224x224 tensors, beside Pillow and torchvision."""

import argparse
import importlib.util
import io
import itertools
import multiprocessing
import re
import time
from collections.abc import Callable, Iterator
from multiprocessing.synchronize import Barrier
from pathlib import Path
from typing import Any

import everyday_inputs
import gpufilter as gf
import numpy as np
from measure import CORES, print_table, scratch_folder
from peers import module
from PIL import Image

BATCH, SIDE, CROP = 256, 256, 224
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
PRE = gf.Preprocess(SIDE, CROP, mean=MEAN, std=STD)
Route = Callable[[list[bytes]], Iterator[int]]  # yields the count of each batch of images, for ever


def with_pillow(files: list[bytes]) -> Iterator[int]:
    """It does not normalise."""
    for file in itertools.cycle(files):
        image = Image.open(io.BytesIO(file)).convert("RGB")
        width, height = (SIDE * side // min(image.size) for side in image.size)
        left, top = (width - CROP) // 2, (height - CROP) // 2
        image.resize((width, height), Image.Resampling.BILINEAR).crop((left, top, left + CROP, top + CROP)).tobytes()
        yield 1


def with_torchvision(files: list[bytes]) -> Iterator[int]:
    torch, codecs, steps = module("torch"), module("torchvision.io"), module("torchvision.transforms.v2.functional")
    torch.set_num_threads(1)
    data = [torch.frombuffer(bytearray(file), dtype=torch.uint8) for file in files]
    while True:
        images = codecs.decode_jpeg(data, mode=codecs.ImageReadMode.RGB, device="cuda")
        batch = torch.stack([steps.center_crop(steps.resize(image, [SIDE]), [CROP]) for image in images])
        steps.normalize(batch.half() / 255, MEAN, STD)
        torch.cuda.synchronize()
        yield len(files)


def on_the_cpu(files: list[bytes]) -> Iterator[int]:
    return (len(np.from_dlpack(batch)) for batch in PRE.stream(itertools.repeat(files)))


def streamed(files: list[bytes], **how: Any) -> Iterator[int]:
    torch = module("torch")
    for batch in PRE.stream(itertools.repeat(files), device="cuda", dtype="float16", **how):
        assert not batch.errors
        yield len(torch.from_dlpack(batch))


def for_training(files: list[bytes]) -> Iterator[int]:
    sizes, rng = PRE.sizes(files), np.random.default_rng(0)
    boxes = (gf.random_boxes(sizes, rng=rng) for _ in itertools.count())
    return streamed(files, boxes=boxes, flops=(rng.random(len(files)) < 0.5 for _ in itertools.count()))


def call_by_call(files: list[bytes]) -> Iterator[int]:
    while True:
        yield len(PRE(files, device="cuda", dtype="float16"))


def rate_of(route: Route, files: list[bytes], seconds: float, together: Barrier) -> float:
    counts = route(files)
    sum(itertools.islice(counts, 8))
    together.wait(120)
    start, total = time.perf_counter(), 0
    while time.perf_counter() - start < seconds:
        total += next(counts)
    return total / (time.perf_counter() - start)


def in_processes(count: int, route: Route, files: list[bytes], seconds: float) -> float:
    spawn = multiprocessing.get_context("spawn")
    with spawn.Manager() as manager, spawn.Pool(count) as pool:
        return sum(pool.starmap(rate_of, [(route, files, seconds, manager.Barrier(count))] * count, 1))


def memory_rows(route: Route, files: list[bytes], images: int, on_gpu: bool) -> Iterator[list[str]]:
    counts, done = route(files), 0
    for share in 0.02, 0.1, 0.25, 0.5, 0.75, 1:
        while done < share * images:
            done += next(counts)
        resident = int(re.findall(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024
        free, total = module("torch").cuda.mem_get_info() if on_gpu else (0, 0)
        yield [f"{done:,}", f"{resident / 1e6:.0f}", f"{(total - free) / 1e6:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", nargs="+", type=Path)
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--images", type=int, default=1_000_000, help="over which to watch memory")
    arguments = parser.parse_args()
    with scratch_folder() as scratch, multiprocessing.Pool(CORES) as pool:
        orders = [(arguments.photos, b"", 1, "small", Path(scratch, str(i))) for i in range(BATCH)]
        files = [path.read_bytes() for path in pool.starmap(everyday_inputs.make, orders)]
    on_gpu = bool(importlib.util.find_spec("torch")) and module("torch").cuda.is_available()
    cases: list[tuple[Route, int]] = [(with_pillow, CORES), (on_the_cpu, 1)]
    if on_gpu:
        cases += [(with_torchvision, 4), (streamed, 1), (for_training, 1), (call_by_call, 1)]
    rows = ([route.__name__, str(n), f"{in_processes(n, route, files, arguments.seconds):,.0f}"] for route, n in cases)
    print_table(f"Images a second, on {CORES} cores", ["Route", "Processes", "Rate"], rows)
    rows_of_memory = memory_rows(streamed if on_gpu else on_the_cpu, files, arguments.images, on_gpu)
    print_table("Memory, PyTorch's and CUDA's own included", ["Images", "Host MB", "Device MB"], rows_of_memory)


if __name__ == "__main__":
    main()
