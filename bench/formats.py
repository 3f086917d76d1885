"""`make bench-formats`: folders of HEIC and AVIF to JPEG thumbnails beside libvips, and a TIFF of many pages."""

import argparse
import itertools
import shutil
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import peers
from measure import CORES, describe_machine, measure, print_table, scratch_folder
from PIL import Image, ImageDraw


def libvips_seconds(sources: list[Path], out: Path) -> float | None:
    pairs = [(str(source), f"{out}/{source.stem}.jpg") for source in sources]
    try:
        peers.libvips()
    except OSError:
        return None
    with peers.warm_pool() as pool:
        pool.starmap(partial(peers.with_libvips, "thumb"), pairs[:CORES], 1)
        start = time.perf_counter()
        pool.starmap(partial(peers.with_libvips, "thumb"), pairs, 1)
        return time.perf_counter() - start


def thumbnail_row(program: Path, files: list[Path], count: int, scratch: Path) -> list[str]:
    kind = files[0].suffix[1:]
    folder, out = scratch / kind, scratch / "out"
    folder.mkdir()
    sources = [folder / f"{number}.{kind}" for number in range(count)]
    for source, file in zip(sources, itertools.cycle(files)):
        shutil.copyfile(file, source)
    job = ["-q", "--resize", "1024x1024", "--format", "jpeg", str(folder), f"{out}/"]
    ours = [measure([program, "--backend", backend, *job]).seconds for backend in ("cpu", "auto")]
    return [kind, *(f"{count / seconds:.1f}" if seconds else "" for seconds in [libvips_seconds(sources, out), *ours])]


def page_rows(program: Path, scratch: Path) -> Iterator[list[str]]:
    page = Image.new("1", (1728, 2200), 1)
    for line in range(100):
        ImageDraw.Draw(page).text((99, 20 * line), f"Line {line}: the quick brown fox jumps over the lazy dog. " * 4)
    for count in 10, 100, 1000:
        page.save(scratch / "in.tif", compression="group4", save_all=True, append_images=[page] * (count - 1))
        used = measure([program, "--backend", "cpu", "--stats", "--flop", scratch / "in.tif", scratch / "out.tif"])
        growth = (scratch / "out.tif").stat().st_size / (scratch / "in.tif").stat().st_size
        yield [str(count), f"{1000 * used.seconds / count:.1f}", f"{used.peak_mb:.0f}", f"{growth:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("photos", nargs="*", type=Path, help="HEIC and AVIF files")
    parser.add_argument("--count", type=int, default=16 * CORES, help="files in each folder")
    arguments = parser.parse_args()
    describe_machine(arguments.program)
    kinds = [[path for path in arguments.photos if path.suffix == suffix] for suffix in (".heic", ".avif")]
    with scratch_folder() as scratch:
        rows = (thumbnail_row(arguments.program, files, arguments.count, Path(scratch)) for files in kinds if files)
        print_table("Thumbnails a second", ["From", "libvips", "cpu", "auto"], rows)
        header = ["Pages", "ms a page", "Peak MB", "Size over the input's"]
        print_table("A fax, flopped", header, page_rows(arguments.program, Path(scratch)))


if __name__ == "__main__":
    main()
