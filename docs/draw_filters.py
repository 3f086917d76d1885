"""Writes docs/filters.md's table from the command's help, and draws its gallery."""

import io
import re
import subprocess
import sys
from pathlib import Path

from PIL import Image, ImageDraw

DOCS = Path(__file__).parent
SAMPLES = DOCS.parent / "samples"
CELL, LABEL, COLUMNS = (200, 134), 18, 5
HARBOUR = ["--resize", "400x268^", "--crop", "200x134+40+70", "--overlay-width", "50%", "--quiet"]
# Filters that show best on another sample, and what prepares it.
SCAN = ("scan.jpg", ["--resize", "50%", "--crop", "200x134"])
LOGO = ("logo.png", ["--resize", "200x134"])
FRAMED = ("harbour.jpg", ["--resize", "130x", "--pad", "200x134"])
SKEWED = ("scan.jpg", ["--resize", "50%", "--rotate", "6", "--crop", "200x134+40+30"])
SUBJECTS = {
    "threshold": SCAN,
    "adaptive-threshold": SCAN,
    "auto-contrast": SCAN,
    "flatten": LOGO,
    "trim": FRAMED,
    "deskew": SKEWED,
}
SHOWN_AS = {"crop": "100x100", "convolve": "emboss", "median": "3", "rotate": "20"}


def output_of(*command: str) -> bytes:
    return subprocess.run(command, stdout=subprocess.PIPE, check=True, cwd=SAMPLES).stdout


def filters(program: str) -> list[tuple[str, str, str, str]]:
    """The name, usage, definition and example argument of each."""
    listed = output_of(program, "--help").decode().split("Filters")[1].split("For the steps")[0]
    found = []
    for name in re.findall(r"^  --([a-z-]+)", listed, re.MULTILINE):
        title, details, example = output_of(program, "--help", name).decode().split("\n\n")
        found.append((name, title.split(": ")[0], " ".join(details.split()), "".join(example.split()[3:-2]).strip("'")))
    return found


def table(program: str) -> str:
    rows = [[f"`{usage}`", re.sub(r"(--[a-z-]+)", r"`\1`", details)] for _, usage, details, _ in filters(program)]
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |\n" for row in rows]
    return "| Filter | Definition |\n|---|---|\n" + "".join(lines)


def draw_gallery(program: str) -> None:
    harbour = ("harbour.jpg", HARBOUR)
    cells: list[tuple[tuple[str, list[str]], list[str]]] = []
    for subject in [harbour, SCAN, SKEWED, FRAMED, LOGO]:
        cells.append((subject, []))
        for name, _, _, example in filters(program):
            if SUBJECTS.get(name, harbour) == subject:
                cells.append((subject, f"--{name} {SHOWN_AS.get(name, example)}".split()))
    cells += [(LOGO, ["--blur", "4"]), (LOGO, ["--sobel"]), (LOGO, ["--invert"])]
    step_x, step_y = CELL[0] + 6, CELL[1] + LABEL + 6
    sheet = Image.new("RGB", (COLUMNS * step_x + 6, -(-len(cells) // COLUMNS) * step_y + 6), "#dde1e6")
    for index, ((sample, preparation), step) in enumerate(cells):
        data = output_of(program, *preparation, *step, "--format", "png", str(SAMPLES / sample), "-")
        image = Image.open(io.BytesIO(data)).convert("RGBA")
        image.thumbnail(CELL)
        left, top = 6 + index % COLUMNS * step_x, 6 + index // COLUMNS * step_y
        sheet.paste(image, (left + (CELL[0] - image.width) // 2, top + (CELL[1] - image.height) // 2), image)
        ImageDraw.Draw(sheet).text((left, top + CELL[1] + 3), " ".join(step) or f"before: {sample}", "black")
    sheet.save(DOCS / "gallery.webp", quality=60, method=6)


def main() -> None:
    page = DOCS / "filters.md"
    program = str(Path(sys.argv[1]).absolute())
    rows = table(program)
    page.write_text(re.sub(r"\| Filter \| Definition \|\n(\|.*\n)*", lambda _: rows, page.read_text()))
    draw_gallery(program)


if __name__ == "__main__":
    main()
