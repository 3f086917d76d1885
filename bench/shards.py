"""`make bench-shards`: tar shards to 224x224 JPEG shards, and the memory of a small shard and a large one."""

import argparse
import io
import itertools
import shutil
import tarfile
from functools import partial
from pathlib import Path

import everyday
import everyday_inputs
import peers
from measure import CORES, Usage, describe_machine, measure, print_table, scratch_folder

FLAGS = ["--stats", "--format", "jpeg", *everyday.FOR_TRAINING.split()]
PASSES = {"dataset": 48, "web-mix": 4}  # through the inputs, in each of the shards
SHARDS, MORE_SHARDS = 8, 19  # the second is more than are read at once


def write_shard(path: Path, sources: list[Path], passes: int) -> None:
    """Each sample is an image and its class. Keys repeat from pass to pass."""
    memory = io.BytesIO()
    with tarfile.open(fileobj=memory, mode="w", format=tarfile.PAX_FORMAT) as archive:
        for number, source in enumerate(sources):
            for suffix, data in [(source.suffix, source.read_bytes()), (".cls", b"%d" % number)]:
                header = tarfile.TarInfo(f"{number:06}{suffix}")
                header.size, header.mtime = len(data), 1700000000.5  # as WebDataset's writer has it
                archive.addfile(header, io.BytesIO(data))
        members = memory.getvalue()
    with path.open("wb") as file:
        file.writelines([*itertools.repeat(members, passes), bytes(1024)])


def convert(program: Path, options: str, shards: list[Path]) -> Usage:
    out = shards[0].with_name("out")
    used = measure([program, *FLAGS, *options.split(), *shards, f"{out}/"])
    shutil.rmtree(out)
    return used


def link_copies(shard: Path, count: int) -> list[Path]:
    copies = [shard.with_stem(f"{shard.stem}-{number}") for number in range(count)]
    for copy in copies:
        copy.hardlink_to(shard)
    return copies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=lambda text: Path(text).absolute())
    parser.add_argument("photos", type=Path, nargs="+", help="to cut the inputs from")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the numbers of images")
    arguments = parser.parse_args()
    program, scale = arguments.program, arguments.scale
    has_gpu = describe_machine(program)
    rates, memory = [], []
    with scratch_folder() as name, peers.warm_pool() as pool:
        scratch = Path(name)
        for title, most in PASSES.items():
            job, passes = everyday.JOBS[title], max(1, round(most * scale))
            make = partial(everyday_inputs.make, arguments.photos, b"", 0, job.kind)
            sources = pool.map(make, [scratch / f"{job.kind}{i}" for i in range(round(512 * min(1, 4 * scale)))])
            folders, count = (
                everyday.Folders(job, sources, scratch),
                max(2, round(job.files_a_core * CORES * scale / 2)),
            )
            best = max(folders.peer_rate(pool, peer, count) for peer in [everyday.with_libvips, everyday.with_opencv])
            write_shard(scratch / f"{title}.tar", sources, passes)
            shards = link_copies(scratch / f"{title}.tar", MORE_SHARDS)
            ways = [("--backend cpu", 1), *[("", SHARDS), ("", MORE_SHARDS), ("", 1), ("--gpu 0,0", SHARDS)] * has_gpu]
            for options, taken in ways:
                images, used = len(sources) * passes * taken, convert(program, options, shards[:taken])
                rate = images / used.seconds
                multiple = f"{rate / best:.1f}" if best else ""
                rates.append(
                    [title, options or "auto", f"{taken}, {images:,}", f"{best:,.0f}", f"{rate:,.0f}", multiple]
                )
            for size in [1e8, 1e10 * scale] * (title == "dataset"):
                write_shard(scratch / "one.tar", sources, round(size * passes / shards[0].stat().st_size))
                used = convert(program, "--backend gpu" if has_gpu else "", [scratch / "one.tar"])
                sizes = (scratch / "one.tar").stat().st_size / 1e6, used.peak_mb, used.seconds
                memory.append([f"{figure:,.1f}" for figure in sizes])
                (scratch / "one.tar").unlink()
    header = ["Images", "Options", "Shards, images", "Best CPU peer, on files", "gpufilter", "Multiple"]
    print_table("Images a second, as a whole process", header, rates)
    print_table("One shard", ["Its MB", "Peak MB", "Seconds"], memory)


if __name__ == "__main__":
    main()
