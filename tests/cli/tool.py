"""Runs the command, and makes and reads small images without its help."""

import json
import os
import re
import struct
import subprocess
import tempfile
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("GPUFILTER", str(ROOT / "build/gpufilter"))
CORPUS = Path(os.environ.get("GPUFILTER_CORPUS", ROOT.parent / "shared/corpus"))
BACKEND = os.environ.get("GPUFILTER_BACKEND", "auto")
SANITIZED = bool(re.search("/(address|thread)/", PROGRAM))
UNOPTIMISED = "/minimal/" in PROGRAM


def command(*arguments):
    return [PROGRAM, *(a if isinstance(a, bytes) else str(a) for a in arguments)]


def run(*arguments, status=0, backend=BACKEND, **how):
    """The result has `message`, its standard error as text."""
    if backend != "auto" and arguments[:1] not in [("devices",), ("diff",), ("info",)]:
        arguments = ("--backend", backend, *arguments)
    done = subprocess.run(command(*arguments), capture_output=True, timeout=300, **how)
    done.message = done.stderr.decode()
    if (lack := re.search("[^:]*which this build lacks", done.message)) and not os.environ.get("CI"):
        pytest.skip(lack[0].strip())
    assert done.returncode == status, done.message
    return done


def refused(*arguments, status, saying, **how):
    """Expects one line that holds each of `saying`, and no new or changed file."""
    before = tree()
    message = run(*arguments, status=status, **how).message
    assert message.startswith("gpufilter: ") and message.count("\n") == 1, message
    for words in [saying] if isinstance(saying, str) else saying:
        assert words in message
    assert tree() == before


def tree(root="."):
    return {str(path.relative_to(root)): path.read_bytes() for path in Path(root).rglob("*") if path.is_file()}


def noise(width=24, height=16, channels=3, depth=8, seed=0):
    samples = np.random.default_rng(seed).integers(0, 2**depth, (height, width, channels))
    return samples.astype(np.uint8 if depth == 8 else np.uint16)


def picture(width=64, height=48, seed=0):
    """Smooth, with some grain: what JPEG is made for."""
    y, x = np.mgrid[:height, :width]
    waves = np.dstack([np.sin(x / 9 + seed), np.cos(y / 7), np.sin((x + y) / 13)])
    return Image.fromarray((120 + 100 * waves + noise(width, height, seed=seed) / 16).astype(np.uint8))


def save(path, image=None, **how):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    (image or picture()).save(path, **how)
    return Path(path)


def write_pam(path, samples):
    height, width, channels = samples.shape
    top = np.iinfo(samples.dtype).max
    header = f"P7\nWIDTH {width}\nHEIGHT {height}\nDEPTH {channels}\nMAXVAL {top}\nENDHDR\n"
    Path(path).write_bytes(header.encode() + samples.astype(samples.dtype.newbyteorder(">")).tobytes())
    return Path(path)


def parse_pam(data):
    header, body = data.split(b"ENDHDR\n", 1)
    width, height, channels, top = (int(number) for number in re.findall(rb" (\d+)\n", header))
    samples = np.frombuffer(body, ">u2" if top > 255 else "u1").reshape(height, width, channels)
    return samples.astype(samples.dtype.newbyteorder("="))


def filtered(path, *arguments):
    """The samples that the command makes of a file: height by width by channels."""
    return parse_pam(run(*arguments, "--format", "pam", path, "-").stdout)


def pillow_samples(image):
    return np.atleast_3d(np.asarray(image if isinstance(image, Image.Image) else Image.open(image)))


def assert_near(actual, expected, tolerance=0):
    assert np.shape(actual) == np.shape(expected)
    assert np.abs(np.asarray(actual, float) - expected).max() <= tolerance


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png_chunks(path):
    data, at, chunks = Path(path).read_bytes(), 8, {}
    while at < len(data):
        size = int.from_bytes(data[at : at + 4], "big")
        chunks[data[at + 4 : at + 8].decode()] = data[at + 8 : at + 8 + size]
        at += 12 + size
    return chunks


def raw_png(width, height, depth, colour_type, rows, before=b"", after=b"", interlace=0):
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, interlace))
    pixels = png_chunk(b"IDAT", zlib.compress(b"".join(b"\0" + bytes(row) for row in rows)))
    return b"\x89PNG\r\n\x1a\n" + header + before + pixels + after + png_chunk(b"IEND", b"")


def with_segment(jpeg, marker, data):
    return jpeg[:2] + struct.pack(">BBH", 0xFF, marker, len(data) + 2) + data + jpeg[2:]


def pages_of(path, *arguments):
    """The samples of each page or frame."""
    with tempfile.TemporaryDirectory() as folder:
        run(*arguments, "--name", "{page}.pam", path, folder)
        return [parse_pam(page.read_bytes()) for page in sorted(Path(folder).iterdir())]


def pillow_pages(path, mode="RGBA"):
    return [pillow_samples(page.convert(mode)) for page in ImageSequence.Iterator(Image.open(path))]


def visible(samples):
    """With no colour under what is transparent."""
    samples = np.asarray(samples)
    return samples * (samples[..., -1:] > 0)


def info(path):
    return json.loads(run("info", "--json", path).stdout)
