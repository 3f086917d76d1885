"""An assertion for visual tests, under pytest or any other runner.

    assert_image_matches(page.screenshot(), Path(__file__).parent / "images/home.png", ignore_antialiasing=True)

Run the tests with GPUFILTER_UPDATE=1 to store what they now draw.
"""

import os
import shutil
import subprocess
import sysconfig
import zlib
from collections.abc import Iterable
from ctypes import c_size_t
from pathlib import Path
from typing import Any

from gpufilter import _files, _native
from gpufilter._diff import Box, Difference, Picture, box_of, diff, pixels_of
from gpufilter._errors import Error, Status
from gpufilter._sources import bytes_of, path_of

__all__ = ["assert_image_matches"]


def _file_of(picture: Picture) -> bytes:
    if isinstance(picture, str | os.PathLike):
        return _files.read(picture)
    pixels = pixels_of(picture)
    return bytes_of(picture).tobytes() if pixels is None else _files.png_of(pixels)


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    _native.call("write_file", path_of(path), data, c_size_t(len(data)))


def _store(data: bytes, stored: Path) -> None:
    kind, encoded = stored.suffix[1:] or "png", data
    if _files.format_named(kind) != _files.format_named(_files.probe(data).format):
        encoded = _files.convert(data, format=kind, lossless=kind.lower() in ("webp", "avif", "jxl"), backend="cpu")
    if not diff(data, encoded).same:
        raise ValueError(f"{str(stored)!r} cannot hold this image exactly; name a PNG file, or a TIFF for pages")
    _write(stored, encoded)


def _write_report(report: Path, pair: tuple[Path, Path], rules: dict[str, Any]) -> str:
    """Returns a line for the assertion's message. The command lies beside the library, or among the scripts."""
    folders = [str(Path(_native.library._name).parent), sysconfig.get_path("scripts"), *os.get_exec_path()]
    command = shutil.which("gpufilter", path=os.pathsep.join(filter(os.path.isabs, folders)))
    if not command:
        return "No report: the gpufilter command was not found"
    flags = [f"--ignore={width}x{height}+{x}+{y}" for x, y, width, height in rules["ignore"]]
    allowed = str(rules["allow_pixels"]).replace(" ", "")
    flags += [f"--tolerance={min(float(rules['tolerance']), 255)}", f"--allow-pixels={allowed}"]
    flags += [f"--{name.replace('_', '-')}" for name in ["ignore_antialiasing", "srgb"] if rules[name]]
    done = subprocess.run([command, "diff", "-q", *flags, "--report", report, "--", *pair], capture_output=True)
    return f"Report: {report}" if done.returncode == 1 else f"No report: {done.stderr.decode(errors='replace').strip()}"


def _summary_of(found: Difference) -> str:
    parts = [f"{found.pixels} differing pixels" + (f", by up to {found.largest:g} levels" if found.largest else "")]
    if found.boxes:
        places = [f"{width}x{height}+{x}+{y}" for x, y, width, height in found.boxes[:5]]
        parts.append("at " + " ".join(places) + (f" and {len(found.boxes) - 5} more" if found.boxes[5:] else ""))
    if found.sizes[0] != found.sizes[1]:
        parts.append("{}x{} stored against {}x{}".format(*found.sizes[0], *found.sizes[1]))
    if found.pages != (1, 1):
        parts.append("on page {} of {} stored against {}".format(found.page, *found.pages))
    return ", ".join(parts)


def assert_image_matches(
    actual: Picture,
    stored: str | os.PathLike[str],
    *,
    tolerance: float = 0,
    ignore_antialiasing: bool = False,
    ignore: Iterable[Box | str] = (),
    allow_pixels: int | str = 0,
    srgb: bool = False,
    update: bool | None = None,
    reports: str | os.PathLike[str] | None = None,
) -> None:
    """Raises AssertionError unless `actual` is the same as the stored file, by the rules of `gpufilter.diff`.

    actual: a path, a file's bytes, an array of pixels or a Pillow image.
    update: store `actual` instead of failing. By default, whether GPUFILTER_UPDATE is 1.
    reports: the folder that gets `actual` and an HTML report after a failure, until the test passes again. By default
        GPUFILTER_REPORTS, or else gpufilter-reports.
    """
    __tracebackhide__ = True
    rules: dict[str, Any] = {
        "tolerance": tolerance,
        "ignore_antialiasing": ignore_antialiasing,
        "ignore": [box_of(region) for region in ([ignore] if isinstance(ignore, str) else ignore)],
        "allow_pixels": allow_pixels,
        "srgb": srgb,
    }
    update = os.environ.get("GPUFILTER_UPDATE") == "1" if update is None else update
    stored = Path(stored).absolute()
    # Stored files in two folders may have one name.
    name = f"{stored.stem[:50]}-{zlib.crc32(bytes(stored)):08x}"
    folder = Path(reports or os.environ.get("GPUFILTER_REPORTS") or "gpufilter-reports").absolute()
    report = folder / f"{name}.html"
    try:
        found = diff(stored, actual, **rules) if stored.exists() else None
    except Error as failure:
        if not update or failure.status != Status.BAD_FILE:
            raise
        found = None
    if update and not (found is not None and found.same):
        _store(_file_of(actual), stored)
    elif found is None or not found.same:
        data = _file_of(actual)
        copy = folder / f"{name}.actual.{_files.probe(data).format}"
        _write(copy, data)
        problem = "does not exist" if found is None else f"differs: {_summary_of(found)}"
        lines = [] if found is None else [_write_report(report, (stored, copy), rules)]
        advice = "To accept it, run the test with GPUFILTER_UPDATE=1"
        raise AssertionError("\n".join([f"{str(stored)!r} {problem}", *lines, f"Actual: {copy}", advice]))
    for leftover in [report, *(path for path in folder.glob("*.actual.*") if path.stem == f"{name}.actual")]:
        if not (isinstance(actual, str | os.PathLike) and leftover == Path(os.fsdecode(actual)).absolute()):
            leftover.unlink(missing_ok=True)
