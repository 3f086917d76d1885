"""`make bench-jobs`: files to files, beside OpenCV, libvips, Pillow and torchvision."""

import argparse
import json
import os
import shutil
import statistics
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import peers
from measure import CORES, Command, describe_machine, measure, print_table, rows_of, scratch_folder

JOBS = {
    "gray-png": "--gray --format png",
    "blur-png": "--blur 3 --format png",
    "blur-jpeg": "--blur 3 --quality 90",
    "thumb": "--resize 1024x1024 --quality 90",
    "small": "--resize 224x224! --quality 90",
}
ROUTES = {"CPU": "--backend cpu", "GPU, CPU decoding": "--backend gpu --decode cpu", "GPU": "--backend gpu", "auto": ""}


class Bench:
    def __init__(self, program: Path, photos: list[Path], scratch: Path, scale: float) -> None:
        self.program, self.scratch, self.scale, self.out = program, scratch, scale, scratch / "out"
        self.photos = [Path(shutil.copy(photo, scratch)) for photo in photos]
        self.small = []
        for i, photo in enumerate(self.photos * 8):
            self.small.append(scratch / f"small{i}.jpg")
            crop = f"500x375+{i * 12}+{i * 9}"
            measure(
                [
                    program,
                    "--strip",
                    "--resize",
                    f"{700 + 30 * i}x{540 + 20 * i}^",
                    "--crop",
                    crop,
                    photo,
                    self.small[-1],
                ]
            )

    def inputs(self, job: str, count: int) -> Path:
        sources = self.small if job == "small" else self.photos
        folder = self.scratch / f"{count}-{job == 'small'}"
        if not folder.exists():
            folder.mkdir()
            for i in range(count):
                os.link(sources[i % len(sources)], folder / f"{i:05}.jpg")
        shutil.rmtree(self.out, ignore_errors=True)
        self.out.mkdir()
        return folder

    def scaled(self, count: int) -> int:
        return max(int(count * self.scale), 2)

    def mean_megabytes(self, count: int) -> float:
        sizes = [path.stat().st_size for path in self.out.iterdir()]
        assert len(sizes) == count
        return statistics.mean(sizes) / 1e6

    def command(self, job: str, route: str, count: int) -> Command:
        return [self.program, *ROUTES[route].split(), *JOBS[job].split(), self.inputs(job, count), self.out]

    def ours(self, job: str, route: str) -> tuple[int, float, float, float]:
        count = self.scaled(20000 if job == "small" else {"CPU": 8 * CORES, "GPU, CPU decoding": 1000}.get(route, 2000))
        usage = measure(self.command(job, route, count))
        return count, count / usage.seconds, self.mean_megabytes(count), usage.peak_mb

    def peer(self, job: str, count: int, run: Callable[[list[peers.Pair]], object]) -> tuple[int, float, float, float]:
        extension = ".png" if job.endswith("png") else ".jpg"
        pairs = [
            (str(path), str(self.out / path.stem) + extension) for path in sorted(self.inputs(job, count).iterdir())
        ]
        start = time.perf_counter()
        run(pairs)
        return count, count / (time.perf_counter() - start), self.mean_megabytes(count), 0


def run_peers(
    bench: Bench, jobs: list[str], names: list[str], gpu: bool
) -> dict[str, dict[str, tuple[int, float, float, float]]]:
    """Warm: imports and starting the workers are left out."""
    results: dict[str, dict[str, tuple[int, float, float, float]]] = {job: {} for job in jobs}
    with peers.warm_pool() as pool:
        for name in names:
            function = peers.CPU_PEERS[name]
            try:
                bench.peer("thumb", 2 * CORES, partial(pool.starmap, partial(function, "thumb"), chunksize=1))
            except (ImportError, OSError) as missing:
                print(f"{name}: skipped ({missing})")
                continue
            for job in jobs:
                slow = job.endswith("png") and name != "OpenCV"
                count = 400 * CORES if job == "small" else CORES * (2 if slow else 4 if "blur" in job else 8)
                run = partial(pool.starmap, partial(function, job), chunksize=20 if job == "small" else 1)
                if not (slow and name == "Pillow" and job == "blur-png") or bench.scale > 1:  # it takes 10 s a photo
                    results[job][name] = bench.peer(job, count, run)
    with peers.gpu_pool() as pool:
        for job in (job for job in jobs if gpu and not job.endswith("png")):
            try:
                for count in [256, 8192] if job == "small" else [64, 384]:
                    results[job]["torchvision"] = bench.peer(
                        job, count, partial(peers.share_out_to_torchvision, pool, job)
                    )
            except ImportError as missing:
                print(f"torchvision: skipped ({missing})")
    return results


def batch_jobs(bench: Bench, arguments: argparse.Namespace, gpu: bool) -> None:
    results = (
        run_peers(bench, arguments.jobs, arguments.peers, gpu)
        if "peers" in arguments.only
        else {job: {} for job in arguments.jobs}
    )
    rows = []
    for job, found in results.items():
        fastest = max((rate for name, (_, rate, _, _) in found.items() if name in peers.CPU_PEERS), default=0)
        for route in arguments.routes if gpu else ["CPU"]:
            found[f"gpufilter {route}"] = bench.ours(job, route)
        for name, (count, rate, size, peak) in found.items():
            ratio = f"{rate / fastest:.2f}" if fastest else ""
            rows.append([job, name, f"{count:,}", f"{rate:,.1f}", ratio, f"{size:.3g}", f"{peak:,.0f}" if peak else ""])
    header = ["Job", "Tool", "Files", "Images/s", "Times fastest CPU peer", "MB a file", "Peak MB"]
    print_table("Batches", header, rows)
    if arguments.json:
        arguments.json.write_text(
            json.dumps({job: {name: r[1] for name, r in found.items()} for job, found in results.items()})
        )


def codecs_alone(bench: Bench, programs: Path, gpu: bool) -> None:
    names = ["codecs"] + ["nvjpeg"] * (gpu and (programs / "nvjpeg").exists())
    rows = [row for name in names for row in rows_of([programs / name, *bench.photos])]
    print_table(
        "Codecs alone", ["Codec", "Images/s", ""], ([row[0], f"{float(row[1]):,.0f}", "".join(row[2:])] for row in rows)
    )


def median_times(commands: Sequence[Callable[[], Command]], rounds: int) -> list[float]:
    """The commands take turns, so that a busy moment does not fall on one alone."""
    times = [[measure(command()).seconds for command in commands] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def crossover(bench: Bench) -> None:
    rows = []
    for job in ["gray-png", "thumb"]:
        for count in [1, 16, 32, 48, 64, 128]:
            commands = [partial(bench.command, job, route, count) for route in ["CPU", "GPU", "auto"]]
            times = median_times(commands, 9 if count == 1 else 3)
            rows.append([job, str(count), *(f"{seconds:.2f}" for seconds in times), f"{times[2] / min(times[:2]):.2f}"])
    print_table(
        "`auto` against both backends, in seconds", ["Job", "Photos", "CPU", "GPU", "auto", "auto / better"], rows
    )


def one_photo(bench: Bench) -> None:
    rows = []
    for photo in bench.photos:
        gray: Command = [bench.program, "--gray", photo, bench.scratch / "one.png"]
        alone: Command = [bench.program, "--no-orient", "--crop", "1x1", photo, bench.scratch / "one.pam"]
        whole, decoding = median_times([partial(list, gray), partial(list, alone)], 21)
        rows.append([photo.name, f"{1e3 * whole:.0f}", f"{1e3 * decoding:.0f}", f"{whole / decoding:.2f}"])
    print_table("`--gray` on one photo to PNG, whole process", ["Photo", "ms", "Decoding alone, ms", "Ratio"], rows)


def main() -> None:
    parts = ["batches", "peers", "codecs", "crossover", "one"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the gpufilter command")
    parser.add_argument("programs", type=Path, help="the folder of benchmark programs")
    parser.add_argument("photos", type=Path, nargs="+", help="JPEG files, of which the batches are copies")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--peers", nargs="+", choices=peers.CPU_PEERS, default=list(peers.CPU_PEERS))
    parser.add_argument("--routes", nargs="+", choices=ROUTES, default=list(ROUTES))
    parser.add_argument("--scale", type=float, default=1, help="multiplies the sizes of gpufilter's batches")
    parser.add_argument("--json", type=Path, help="where to write the batches' rates, for bench/chart.py")
    arguments = parser.parse_args()
    gpu = describe_machine(arguments.program)
    with scratch_folder() as scratch:
        bench = Bench(arguments.program, arguments.photos, Path(scratch), arguments.scale)
        if "codecs" in arguments.only:
            codecs_alone(bench, arguments.programs, gpu)
        if "one" in arguments.only:
            one_photo(bench)
        if gpu and "crossover" in arguments.only:
            crossover(bench)
        if "batches" in arguments.only:
            batch_jobs(bench, arguments, gpu)


if __name__ == "__main__":
    main()
