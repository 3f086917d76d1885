"""Every public test image gives an independent decoder's samples, or a refusal that names the cause."""

import io
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps
from tool import CORPUS, assert_near, filtered, picture, pillow_samples, png_chunks, refused, run, save

png = pytest.importorskip("png")
tifffile = pytest.importorskip("tifffile")

FILES = sorted(str(path.relative_to(CORPUS)) for path in CORPUS.glob("*/*") if path.name != "SOURCES.md")
UNREADABLE = {
    "12bit.jpg": "12-bit JPEG",
    "rgb32f_color.tiff": "--range -0.25",
    "16bit.s.tif": "--range 0,32767",
}
# test_other_programs.py has these.
ELSEWHERE = (".gif", ".heic", ".heif", ".avif", ".jxl")
needs_corpus = pytest.mark.skipif(not FILES, reason=f"there is no corpus in {CORPUS}")


def cause_of_refusal(name):
    if name.startswith("pngsuite/x"):
        return "damaged"
    return UNREADABLE.get(Path(name).name)


def bit_field_samples(data):
    """A BMP of 16 or 32 bits. Pillow refuses some masks, and widens 5 and 6 bits by another rule."""
    start, _, width, height, _, bits, masked = struct.unpack_from("<IIiiHHI", data, 10)
    plain = {16: [0x7C00, 0x3E0, 0x1F], 32: [0xFF0000, 0xFF00, 0xFF]}[bits]
    pitch = (width * bits + 31) // 32 * 4
    pixels = np.ndarray((height, width), f"<u{bits // 8}", data, start, (pitch, bits // 8))[::-1]
    channels = []
    for mask in struct.unpack_from("<3I", data, 54) if masked else plain:
        size = mask.bit_count()
        levels = np.array([int((f"{level:0{size}b}" * 8)[:8], 2) for level in range(2**size)])
        channels.append(levels[(pixels & mask) // (mask & -mask)])
    if bits == 32 and not masked:
        channels.append(np.full((height, width), 255))
    return np.dstack(channels)


def pypng_samples(path):
    """Stored samples, with palettes, low depths and colour keys expanded."""
    width, height, rows, info = png.Reader(bytes=path.read_bytes()).read()
    samples = np.array([np.array(row) for row in rows], int).reshape(height, width, info["planes"])
    if info["planes"] == 1 and not info["greyscale"]:
        return np.array(info["palette"])[samples[..., 0]]
    top = 65535 if info["bitdepth"] == 16 else 255
    scaled = samples * top // (2 ** info["bitdepth"] - 1)
    if "transparent" in info:
        return np.dstack([scaled, top * (samples != info["transparent"]).any(axis=2)])
    return scaled


def independent_samples(path):
    if path.suffix == ".png" and path.stat().st_size < 200_000:
        return pypng_samples(path)
    if path.name == "rgb_16bit.tiff":
        return tifffile.imread(path)
    if path.suffix == ".bmp":
        data = path.read_bytes()
        if data[14] >= 40 and data[28] in (16, 32):
            return bit_field_samples(data)
        return pillow_samples(Image.open(path).convert("RGB"))
    image = Image.open(path)
    if image.mode == "LAB":
        lab, srgb = ImageCms.createProfile("LAB"), ImageCms.createProfile("sRGB")
        image = ImageCms.profileToProfile(image, lab, srgb, outputMode="RGB")
    if image.mode == "CMYK" and "icc_profile" in image.info:
        profile = io.BytesIO(image.info["icc_profile"])
        image = ImageCms.profileToProfile(image, profile, ImageCms.createProfile("sRGB"), outputMode="RGB")
    return pillow_samples(image.convert({"1": "L", "P": "RGB", "CMYK": "RGB"}.get(image.mode, image.mode)))


@needs_corpus
@pytest.mark.parametrize("name", [name for name in FILES if not name.endswith(ELSEWHERE)])
def test_corpus_file(name):
    path = CORPUS / name
    if cause := cause_of_refusal(name):
        refused(path, "out.png", status=1, saying=cause)
    else:
        assert_near(filtered(path, "--no-orient"), independent_samples(path), 1 if path.name == "lab.tif" else 0)


@needs_corpus
def test_sideways_photos_come_out_as_pillow_turns_them():
    for path in [*CORPUS.glob("orientation/*"), CORPUS / "photos/phone_12mp_420.jpg"]:
        assert_near(filtered(path), pillow_samples(ImageOps.exif_transpose(Image.open(path))))


@needs_corpus
def test_other_tools_accept_the_corpus_as_we_write_it():
    failures = sum(bool(cause_of_refusal(name)) for name in FILES)
    for extension in ["png", "tiff", "webp", "jpg"]:
        summary = run("--format", extension, "--keep-extension", CORPUS, extension, status=1).message.splitlines()[-1]
        assert f"{len(FILES) - failures} written" in summary and f"{failures} failed" in summary
    older_than_cicp = [path for path in Path("png").glob("*/*") if "cICP" not in png_chunks(path)]
    subprocess.run(["pngcheck", "-q", *older_than_cicp], check=True)
    for extension in ["png", "tiff", "webp", "jpg"]:
        photo = f"{extension}/photos/camera_16mp_422.jpg.{extension}"
        tags = subprocess.check_output(["exiftool", "-s3", "-Model", "-ISO", "-ThumbnailImage", photo])
        assert tags == subprocess.check_output(
            ["exiftool", "-s3", "-Model", "-ISO", CORPUS / "photos/camera_16mp_422.jpg"]
        )


@pytest.mark.parametrize(
    "layout",
    ["-t -w 16 -l 32", "-p separate -r 7", "-t -w 32 -l 16 -p separate -c lzw", "-8 -B -c zip:2", "-c jpeg -r 16"],
)
def test_tiff_layouts(layout):
    subprocess.run(["tiffcp", *layout.split(), save("plain.tiff", picture(75, 50)), "in.tiff"], check=True)
    assert_near(filtered("in.tiff"), pillow_samples("in.tiff" if "jpeg" in layout else "plain.tiff"))


def test_rarer_tiff_samples():
    tifffile.imwrite(
        "premultiplied.tiff", np.array([[[51, 0, 102, 102]]], np.uint8), photometric="rgb", extrasamples=[1]
    )
    assert filtered("premultiplied.tiff").tolist() == [[[128, 0, 255, 102]]]
    tifffile.imwrite("inverted.tiff", np.array([[1, 65535]], ">u2"), photometric="miniswhite", byteorder=">")
    assert filtered("inverted.tiff").tolist() == [[[65534], [0]]]
    tifffile.imwrite("float.tiff", np.array([[0, 1], [0.5, np.nan]], ">f8"), byteorder=">")
    assert filtered("float.tiff").ravel().tolist() == [0, 65535, 32768, 0]
    tifffile.imwrite("signed.tiff", np.array([[-32768, 0, 32767]], "i2"), compression="zlib", predictor=True)
    assert filtered("signed.tiff", "--range", "-32768,32767").ravel().tolist() == [0, 32768, 65535]
    fax = save("fax.tiff", picture().convert("1"), compression="group4")
    assert_near(filtered(fax), pillow_samples(picture().convert("1").convert("L")))
    assert_near(filtered(save("ycbcr.tiff", picture().convert("YCbCr"))), pillow_samples(picture()), 4)
