"""Canny and CLAHE beside OpenCV, PNG beside libpng and pngquant, JPEG beside jpegtran, and scans read by Tesseract."""

import collections
import os
import shutil
import subprocess
import textwrap
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from tool import CORPUS, ROOT, assert_near, filtered, noise, picture, pillow_samples, run, save, write_pam


def output_of(program, *arguments):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    return subprocess.run(
        [program, *map(str, arguments)], capture_output=True, check=True, env=os.environ | {"OMP_THREAD_LIMIT": "1"}
    ).stdout


def graphic(name):
    return CORPUS / "graphics" / name if CORPUS.is_dir() else pytest.skip("needs the corpus")


def gray_images():
    blocks = noise(9, 7, 1).repeat(11, 0).repeat(8, 1)
    return [pillow_samples(picture(203, 120).convert("L")), noise(96, 64, 1), blocks, noise(3, 1, 1)]


def test_canny_equals_opencvs():
    cv2 = pytest.importorskip("cv2")
    for image in gray_images():
        for low, high in [(50, 150), (20.7, 90.2), (700, 300)]:
            assert_near(
                filtered(write_pam("in.pam", image), "--canny", f"{low},{high}")[..., 0], cv2.Canny(image, low, high)
            )


def test_clahe_is_within_a_level_of_opencvs():
    cv2 = pytest.importorskip("cv2")
    for image in gray_images():
        for clip, tiles in [(3, 8), (40, 3), (0, 2)]:
            made = filtered(write_pam("in.pam", image), "--clahe", f"{clip},{tiles}")
            assert_near(made[..., 0], cv2.createCLAHE(clip, (tiles, tiles)).apply(image), 1)
    source = save("colour.png")
    change = filtered(source, "--gray", "--clahe", 2).astype(int) - filtered(source, "--gray")
    assert_near(filtered(source, "--clahe", 2), (filtered(source) + change).clip(0, 255))


def test_screenshots_are_within_a_tenth_of_libpngs_size():
    cv2 = pytest.importorskip("cv2")
    libpngs_defaults = [cv2.IMWRITE_PNG_COMPRESSION, 6, cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_FILTERED]
    for name in ["screenshot.png", "text_page.png", "logo_soft_alpha.png", "../screens/page.png"]:
        run("--strip", graphic(name), "ours.png")
        _, theirs = cv2.imencode(".png", cv2.imread("ours.png", cv2.IMREAD_UNCHANGED), libpngs_defaults)
        assert os.path.getsize("ours.png") <= 1.1 * len(theirs), name


def test_palettes_are_as_good_as_pngquants():
    def psnr(path):
        def on_black_and_white(file):
            samples = np.asarray(Image.open(file).convert("RGBA"), float)
            black = samples[..., :3] * samples[..., 3:] / 255
            return np.dstack([black, black + 255 - samples[..., 3:]])

        return 10 * np.log10(255**2 / max(((on_black_and_white(path) - on_black_and_white(source)) ** 2).mean(), 1e-9))

    for source in [graphic("logo_soft_alpha.png"), graphic("screenshot.png")]:
        run("--colors", 256, source, "ours.png")
        output_of("pngquant", "-f", "-o", "theirs.png", 256, source)
        assert os.path.getsize("ours.png") <= 1.1 * os.path.getsize("theirs.png")
        assert psnr("ours.png") >= psnr("theirs.png") - 1


@pytest.mark.parametrize("sampling", ["2x2", "2x1", "1x2", "4x1", "1x1", "gray"])
def test_lossless_turns_equal_jpegtrans(sampling):
    flags = ["-grayscale", "-sample", "2x2"] if sampling == "gray" else ["-sample", sampling]
    turns = [
        ("--rotate 90", "-rotate 90", (75, 64)),
        ("--rotate 180", "-rotate 180", (96, 64)),
        ("--rotate 90 --flop", "-transpose", (75, 41)),
    ]
    for ours, theirs, size in turns:
        Path("in.jpg").write_bytes(output_of("cjpeg", *flags, "-restart", 1, save("in.ppm", picture(*size))))
        made = run("--lossless", *ours.split(), "in.jpg", "-").stdout
        assert made == output_of("jpegtran", "-perfect", "-optimize", *theirs.split(), "in.jpg")


def test_tesseract_reads_a_deskewed_page_as_the_straight_one():
    def words_read(image):
        run("--deskew", "--threshold", "otsu", "--dpi", 300, save("in.png", image), "page.tif")
        return (collections.Counter(output_of("tesseract", "page.tif", "-").decode().split()) & words).total()

    font = Path("/usr/share/fonts/truetype/dejavu/DejaVuSerif.ttf")
    if not font.exists():
        pytest.skip("needs the DejaVu fonts")
    text, page = textwrap.fill((ROOT / "LICENSE").read_text() * 2, 70), Image.new("L", (2480, 2600), 240)
    words = collections.Counter(text.split())
    ImageDraw.Draw(page).multiline_text((400, 300), text, 30, ImageFont.truetype(str(font), 40), spacing=22)
    assert words_read(page.rotate(5, Image.BICUBIC, fillcolor=240)) >= 0.99 * words_read(page) > 0.95 * words.total()
