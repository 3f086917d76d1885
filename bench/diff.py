"""`make bench-diff`: folders of screenshots, one in ten changed, beside ImageMagick's `compare` on every core."""

import argparse
import os
import random
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measure import CORES, describe_machine, measure, print_table, scratch_folder
from PIL import Image, ImageChops, ImageDraw


def changed(page: Image.Image, kind: int, chance: random.Random) -> Image.Image:
    """A word, a panel, or everything below a line, as when a row is added."""
    x, y, result = chance.randrange(900), chance.randrange(100, 500), page.copy()
    if kind == 0:
        ImageDraw.Draw(result).text((x, y), "changed", "red")
    elif kind == 1:
        result.paste(ImageChops.invert(page.crop((x, y, x + 300, y + 200))), (x, y))
    else:
        result.paste(page.crop((0, y, 1280, 800)), (0, y + 17))
    return result


def make_folders(root: Path, pages: list[Image.Image], count: int) -> None:
    """`copies` has the same bytes where nothing changed, and `recoded` only the same pixels."""
    chance = random.Random(1)
    for folder in "before", "copies", "recoded":
        (root / folder).mkdir()
    for number in range(count):
        page, name = pages[number // 10 % len(pages)].copy(), f"{number}.png"
        ImageDraw.Draw(page).text((600, 5), f"Page {number}", "gray")
        page.save(root / "before" / name)
        if number % 10:
            shutil.copyfile(root / "before" / name, root / "copies" / name)
            page.save(root / "recoded" / name, compress_level=3)
        else:
            changed(page, number // 10 % 3, chance).save(root / "copies" / name)
            shutil.copyfile(root / "copies" / name, root / "recoded" / name)


def magick_seconds(a: Path, b: Path) -> float:
    def differs(name: str) -> int:
        command = ["compare", "-limit", "thread", "1", "-metric", "AE", f"{a}/{name}", f"{b}/{name}", "null:"]
        return subprocess.run(command, capture_output=True).returncode

    start = time.perf_counter()
    with ThreadPoolExecutor(CORES) as pool:
        statuses = set(pool.map(differs, os.listdir(a)))
    if statuses != {0, 1}:
        raise SystemExit(f"compare ended with {statuses}")
    return time.perf_counter() - start


def row_for(program: Path, root: Path, folder: str, count: int) -> list[str]:
    pair = [root / "before", root / folder]
    peer = magick_seconds(*pair) if shutil.which("compare") else None
    cells = [folder, f"{count / peer:.1f}" if peer else ""]
    for options in [], ["--ignore-antialiasing"], ["--heatmap", f"{root}/maps", "--report", f"{root}/r.html"]:
        used = measure([program, "diff", *options, *pair], check=False)
        if f" {len(range(0, count, 10))} different" not in used.messages:
            raise SystemExit(used.messages)
        cells.append(f"{count / used.seconds:.0f}" + (f" ({peer / used.seconds:.0f}×)" if peer else ""))
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("screenshots", nargs="+", type=Path, help="each is cut or padded to 1280x800")
    parser.add_argument("--count", type=int, default=1000)
    arguments = parser.parse_args()
    describe_machine(arguments.program)
    pages = [Image.open(path).convert("RGB").crop((0, 0, 1280, 800)) for path in arguments.screenshots]
    with scratch_folder() as scratch:
        make_folders(Path(scratch), pages, arguments.count)
        rows = (row_for(arguments.program, Path(scratch), folder, arguments.count) for folder in ["copies", "recoded"])
        header = ["The unchanged are", "compare", "diff", "Ignoring antialiasing", "With heat maps and a report"]
        print_table("Pairs a second", header, rows)


if __name__ == "__main__":
    main()
