"""`make bench-everyday`: profiles, progressive JPEG, PNG, alpha and mixed folders, beside the peers."""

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


@dataclass(frozen=True)
class Job:
    kind: str
    files_a_core: int
    format: str
    flags: str
    side: int = 0  # the peers' longer one, or with `crop` the shorter
    crop: int = 0


FOR_THE_WEB = "--resize 800x800> --sharpen 0.6 --strip --quality 80"
FOR_TRAINING = "--resize 256x256^,bilinear --crop 224x224 --channels rgb --depth 8"
JOBS = {
    "phone-jpeg": Job("phone", 24, "jpg", FOR_THE_WEB, 800),
    "phone-webp": Job("phone", 24, "webp", FOR_THE_WEB, 800),
    "progressive": Job("progressive", 80, "jpg", "--resize 512x512", 512),
    "png-thumb": Job("png", 100, "jpg", "--resize 256x256", 256),
    "png-gray": Job("png", 80, "png", "--gray"),
    "cutout": Job("cutout", 50, "png", "--resize 50%", 600),
    "dataset": Job("small", 800, "jpg", FOR_TRAINING, 256, 224),
    "web-mix": Job("web", 200, "jpg", FOR_TRAINING, 256, 224),
}
MORE_FOR_A_GPU = 6  # times as many files, so that its start does not dominate


def with_libvips(job: Job, source: str, target: str) -> None:
    vips, images = peers.libvips(), list[ctypes.c_void_p]()

    def step(name: str, first: object, *arguments: object) -> None:
        images.append(ctypes.c_void_p())
        assert getattr(vips, f"vips_{name}")(first, ctypes.byref(images[-1]), *arguments, None) == 0

    black_and_white, centre = 1, 1
    settings = "[Q=90,subsample-mode=on]" if job.format == "jpg" else ""
    if job.kind == "phone":
        step("thumbnail", source.encode(), job.side, b"export_profile", b"srgb")
        step("sharpen", images[-1], b"sigma", ctypes.c_double(0.6))
        settings = "[Q=80,strip]"
    elif job.crop:
        step("thumbnail", source.encode(), job.side, b"crop", centre)
        step("crop", images[-1], *[(job.side - job.crop) // 2] * 2, job.crop, job.crop)
    elif job.side:
        step("thumbnail", source.encode(), job.side)
    else:
        images.append(ctypes.c_void_p(vips.vips_image_new_from_file(f"{source}[access=sequential]".encode(), None)))
        step("colourspace", images[-1], black_and_white)
    assert vips.vips_image_write_to_file(images[-1], (target + settings).encode(), None) == 0
    for image in images:
        vips.g_object_unref(image)


def with_opencv(job: Job, source: str, target: str) -> None:
    """It does not weight colour by alpha."""
    cv2 = peers.module("cv2")
    cv2.setNumThreads(1)
    ways = {"progressive": cv2.IMREAD_REDUCED_COLOR_2, "cutout": cv2.IMREAD_UNCHANGED}
    image = cv2.imread(source, ways.get(job.kind, cv2.IMREAD_COLOR) if job.side else cv2.IMREAD_GRAYSCALE)
    if job.side:
        scale = job.side / (min if job.crop else max)(image.shape[:2])
        image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    if job.crop:
        top, left = (image.shape[0] - job.crop) // 2, (image.shape[1] - job.crop) // 2
        image = image[top : top + job.crop, left : left + job.crop]
    assert cv2.imwrite(target, image, [cv2.IMWRITE_JPEG_QUALITY, 90] * (job.format == "jpg"))


@dataclass
class Folders:
    job: Job
    sources: list[Path]
    scratch: Path

    def rate(self, count: int, run: Callable[[list[peers.Pair]], object]) -> float:
        inputs, outputs = self.scratch / "in", self.scratch / "out"
        inputs.mkdir()
        outputs.mkdir()
        pairs = []
        for i in range(count):
            source = self.sources[i % len(self.sources)]
            pairs.append((f"{inputs}/{i}{source.suffix}", f"{outputs}/{i}.{self.job.format}"))
            os.link(source, pairs[-1][0])
        try:
            start = time.perf_counter()
            run(pairs)
            seconds = time.perf_counter() - start
            assert len(os.listdir(outputs)) == count
        finally:
            shutil.rmtree(inputs)
            shutil.rmtree(outputs)
        return count / seconds

    def warm_rate(self, name: str, count: int, run: Callable[[list[peers.Pair]], object]) -> float:
        """0 if it is not installed."""
        try:
            self.rate(max(2 * CORES, count // 10), run)
        except (ImportError, OSError) as missing:
            print(f"{name}: skipped ({missing})")
            return 0
        return self.rate(count, run)

    def peer_rate(self, pool: Pool, peer: Callable[[Job, str, str], None], count: int) -> float:
        run = partial(pool.starmap, partial(peer, self.job), chunksize=1 + count // (25 * CORES))
        return self.warm_rate(peer.__name__, count, run)

    def our_rate(self, program: Path, backend: str, count: int) -> float:
        flags = ["--backend", backend, "--format", self.job.format, *self.job.flags.split()]
        return self.rate(count, lambda _: measure([program, *flags, self.scratch / "in", self.scratch / "out"]))


def torchvision_rate(folders: Folders, title: str, count: int) -> float:
    """It has no colour management, and decodes only JPEG on the GPU."""
    if title not in ("progressive", "dataset"):
        return 0
    with peers.gpu_pool() as pool:
        return folders.warm_rate("torchvision", count, partial(peers.share_out_to_torchvision, pool, title))


def row_of(title: str, folders: Folders, pool: Pool, program: Path, backends: list[str], scale: float) -> list[str]:
    count = max(2, round(folders.job.files_a_core * CORES * scale))
    # OpenCV has no colour management.
    rivals = [
        folders.peer_rate(pool, with_libvips, count),
        0 if folders.job.kind == "phone" else folders.peer_rate(pool, with_opencv, count),
    ]
    ours = [folders.our_rate(program, name, count * (1 if name == "cpu" else MORE_FOR_A_GPU)) for name in backends]
    on_gpu = torchvision_rate(folders, title, count) if "gpu" in backends else 0
    return [f"{rate:,.1f}" if rate else "" for rate in [*rivals, on_gpu]] + [
        f"{rate:,.1f}" + (f" ({rate / max(rivals):.2f}×)" if any(rivals) else "") for rate in ours
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=lambda text: Path(text).absolute(), help="the gpufilter command")
    parser.add_argument("photos", type=Path, nargs="+", help="to cut the inputs from, best of 12 MP or more")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the numbers of files")
    arguments = parser.parse_args()
    backends = ["cpu", "gpu", "auto"] if describe_machine(arguments.program) else ["cpu"]
    rows, made = [], dict[str, list[Path]]()
    with scratch_folder() as name, peers.warm_pool() as pool:
        scratch = Path(name)
        profile = everyday_inputs.display_p3(arguments.program, scratch)
        for title in arguments.jobs:
            job = JOBS[title]
            if job.kind not in made:
                distinct = max(2, round(everyday_inputs.KINDS[job.kind][0] * min(arguments.scale, 1)))
                make = partial(everyday_inputs.make, arguments.photos, profile, arguments.seed, job.kind)
                made[job.kind] = pool.map(make, [scratch / f"{job.kind}{i}" for i in range(distinct)])
            folders = Folders(job, made[job.kind], scratch)
            rows.append([title, *row_of(title, folders, pool, arguments.program, backends, arguments.scale)])
    header = ["Job", "libvips", "OpenCV", "torchvision", *(f"gpufilter {backend}" for backend in backends)]
    print_table("Images a second, and the multiple of the faster CPU peer", header, rows)


if __name__ == "__main__":
    main()
