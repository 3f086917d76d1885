"""`make bench-finishing`: responsive sets, photos to share and smaller JPEG, beside libvips."""

import argparse
import ctypes
import os
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from multiprocessing.pool import Pool
from pathlib import Path

import everyday_inputs
import peers
from measure import CORES, describe_machine, measure, print_table, scratch_folder

LOGO = Path(__file__).resolve().parents[1] / "samples/logo.png"
WIDTHS, BYTE_LIMIT = [400, 800, 1600], 300_000
JPEG, WEBP, AVIF = "jpg[Q=80,strip]", "webp[Q=80,strip]", "avif[Q=80,strip]"
QUICKER_AVIF = "avif[Q=80,strip,effort=3]"  # libaom at the speed that is our default


class Vips:
    """The images of one job, each made from the one before."""

    def __init__(self) -> None:
        self.library, self.images = peers.libvips(), list[ctypes.c_void_p]()
        self.library.vips_image_copy_memory.restype = ctypes.c_void_p

    def step(self, name: str, inputs: list[object], *arguments: object) -> ctypes.c_void_p:
        self.images.append(ctypes.c_void_p())
        assert getattr(self.library, f"vips_{name}")(*inputs, ctypes.byref(self.images[-1]), *arguments, None) == 0
        return self.images[-1]

    def held(self, image: ctypes.c_void_p) -> ctypes.c_void_p:
        self.images.append(ctypes.c_void_p(self.library.vips_image_copy_memory(image)))
        return self.images[-1]

    def save(self, image: ctypes.c_void_p, target: str) -> None:
        assert self.library.vips_image_write_to_file(image, target.encode(), None) == 0

    def close(self) -> None:
        for image in self.images:
            self.library.g_object_unref(image)


def responsive_set(formats: list[str], source: str, stem: str) -> None:
    """One shrinking load, and the smaller widths from the largest."""
    vips, any_height = Vips(), (b"height", 10**6)
    largest = vips.held(vips.step("thumbnail", [source.encode()], WIDTHS[-1], *any_height, b"export_profile", b"srgb"))
    for width in WIDTHS:
        image = (
            largest if width == WIDTHS[-1] else vips.held(vips.step("thumbnail_image", [largest], width, *any_height))
        )
        for name in formats:
            vips.save(image, f"{stem}-{width}.{name}")
    vips.close()


def photo_to_share(limit: int, source: str, stem: str) -> None:
    """Under a limit, it halves the range of qualities."""
    vips, over = Vips(), 2
    photo = vips.step("thumbnail", [source.encode()], 2048)
    width, height = vips.library.vips_image_get_width(photo), vips.library.vips_image_get_height(photo)
    logo = vips.step("thumbnail", [str(LOGO).encode()], width // 5)
    left, top = width - width // 5 - 24, height - vips.library.vips_image_get_height(logo) - 24
    under = vips.step("crop", [photo], left, top, width // 5, vips.library.vips_image_get_height(logo))
    marked = vips.step("extract_band", [vips.step("composite2", [under, logo], over)], 0, b"n", 3)
    image = vips.step("insert", [photo, marked], left, top)
    image = vips.held(image) if limit else image
    fitting, too_large, quality = 0, 86, 85
    while True:
        vips.save(image, f"{stem}.jpg[Q={quality}]")
        fits = not limit or os.path.getsize(f"{stem}.jpg") <= limit
        fitting, too_large = (quality, too_large) if fits else (fitting, quality)
        if too_large - fitting == 1 and (fits or not fitting):
            break
        quality = (fitting + too_large) // 2
    vips.close()


@dataclass(frozen=True)
class Job:
    flags: str
    files_a_core: int
    peer: Callable[[str, str], None] | None = None
    gpu_factor: int = 16  # times as many files, so that its start does not dominate


SIZES = "--sizes " + ",".join(map(str, WIDTHS))
RESPONSIVE = f"{SIZES} --strip --quality 80 --format jpeg,webp,avif"
WATERMARK = f"--gravity southeast --margin 24 --overlay-width 20% --overlay @{LOGO}"
SHARED = f"--resize 2048x2048> {WATERMARK} --strip-gps --quality 85"
JOBS = {
    "one-width": Job("--resize 1600 --strip --quality 80", 12),
    "three-widths": Job(f"{SIZES} --strip --quality 80", 12, partial(responsive_set, [JPEG])),
    "responsive": Job(RESPONSIVE, 1, partial(responsive_set, [JPEG, WEBP, AVIF]), 1),
    "responsive-same-effort": Job(RESPONSIVE, 2, partial(responsive_set, [JPEG, WEBP, QUICKER_AVIF]), 1),
    "share": Job(SHARED, 12, partial(photo_to_share, 0)),
    "share-300k": Job(f"{SHARED} --max-bytes {BYTE_LIMIT}", 12, partial(photo_to_share, BYTE_LIMIT)),
    "recompress": Job("--quality 80", 12, gpu_factor=8),
    "best": Job("--quality 80 --compression best", 12, gpu_factor=8),
    "progressive": Job("--quality 80 --progressive", 4, gpu_factor=1),
}


def rate(sources: list[Path], scratch: Path, count: int, run: Callable[[list[peers.Pair]], object]) -> float:
    inputs, outputs = scratch / "in", scratch / "out"
    inputs.mkdir()
    outputs.mkdir()
    pairs = [(f"{inputs}/{i}.jpg", f"{outputs}/{i}") for i in range(count)]
    for i, (link, _) in enumerate(pairs):
        os.link(sources[i % len(sources)], link)
    start = time.perf_counter()
    run(pairs)
    seconds = time.perf_counter() - start
    assert len(os.listdir(outputs)) >= count
    shutil.rmtree(inputs)
    shutil.rmtree(outputs)
    return count / seconds


def row_of(job: Job, sources: list[Path], scratch: Path, pool: Pool, program: Path, backends: list[str]) -> list[str]:
    def ours(backend: str) -> float:
        command: list[str | Path] = [program, "--backend", backend, *job.flags.split(), scratch / "in", scratch / "out"]
        return rate(sources, scratch, count * (1 if backend == "cpu" else job.gpu_factor), lambda _: measure(command))

    count, peer = job.files_a_core * CORES, 0.0
    for files in [CORES, count] if job.peer else []:
        assert job.peer
        peer = rate(sources, scratch, files, partial(pool.starmap, job.peer, chunksize=1))
    rates = [ours(backend) for backend in backends]
    return [f"{peer:,.1f}" if peer else ""] + [
        f"{each:,.1f}" + (f" ({each / peer:.2f}×)" if peer else "") for each in rates
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=lambda text: Path(text).absolute(), help="the gpufilter command")
    parser.add_argument("photos", type=Path, nargs="+", help="to cut the inputs from, best of 12 MP or more")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--backends", nargs="+", choices=["cpu", "gpu", "auto"])
    arguments = parser.parse_args()
    has_gpu = describe_machine(arguments.program)
    backends = arguments.backends or (["cpu", "auto"] if has_gpu else ["cpu"])
    with scratch_folder() as name, peers.warm_pool() as pool:
        scratch = Path(name)
        make = partial(
            everyday_inputs.make, arguments.photos, everyday_inputs.display_p3(arguments.program, scratch), 0, "phone"
        )
        sources = pool.map(make, [scratch / f"phone{i}" for i in range(min(16, 2 * CORES))])
        rows = (
            [title, *row_of(JOBS[title], sources, scratch, pool, arguments.program, backends)]
            for title in arguments.jobs
        )
        print_table(
            "12 MP photos a second, and the multiple of libvips",
            ["Job", "libvips", *(f"gpufilter {each}" for each in backends)],
            rows,
        )


if __name__ == "__main__":
    main()
