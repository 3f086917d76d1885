"""Runs the commands of docs/recipes.md as they are printed there."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from tool import PROGRAM, ROOT, noise, picture, pillow_samples, png_chunks, refused, run, save, write_pam

RECIPES = (ROOT / "docs/recipes.md").read_text()


def follow(heading, status=0):
    line = re.search(rf"## {heading}\n.*?\n    gpufilter (.*?)\n", RECIPES, re.DOTALL)[1]
    return run(*shlex.split(line), status=status)


def test_web_thumbnails():
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "Camera maker"
    save("photos/2024/big.JPG", picture(1600, 1200), exif=exif)
    save("photos/small.png")
    follow("Web thumbnails")
    big, small = Image.open("thumbs/2024/big.webp"), Image.open("thumbs/small.webp")
    assert (big.format, big.size, small.size) == ("WEBP", (600, 800), (64, 48))
    assert not big.getexif()


def test_a_training_set():
    save("raw/cats/gray.jpg", picture(400, 300).convert("L"))
    save("raw/cats/ink.jpg", picture(100, 300).convert("CMYK"))
    write_pam("raw/deep.pam", noise(90, 70, 4, 16))
    plain = Image.open(save("raw/plain.png", picture(503, 375)))
    follow("A machine-learning set")
    outputs = [Image.open(path) for path in Path("dataset").rglob("*.png")]
    assert [(image.mode, image.size) for image in outputs] == [("RGB", (224, 224))] * 4
    expected = plain.resize((343, 256), Image.BILINEAR).crop((60, 16, 284, 240))
    assert (pillow_samples("dataset/plain.png") == pillow_samples(expected)).all()


def test_scans_for_ocr():
    page = np.tile(np.linspace(90, 240, 203), (100, 1))
    ink = np.zeros(page.shape, bool)
    ink[40:46] = True
    page[ink] *= 0.4
    page[70, ::9] = 0  # specks
    save("scans/page.png", Image.fromarray(page.astype(np.uint8)), dpi=(300, 300))
    follow("Scans for OCR")
    assert png_chunks("clean/page.png")["IHDR"][8] == 1
    assert Image.open("clean/page.png").info["dpi"] == pytest.approx((300, 300), abs=0.01)
    assert (np.asarray(Image.open("clean/page.png")) == ~ink).all()


def test_a_transparent_logo():
    logo = np.zeros((120, 120, 4), np.uint8)
    logo[40:80, 30:90] = (255, 204, 0, 255)
    save("logo.png", Image.fromarray(logo))
    follow("A transparent logo")
    result = pillow_samples("small-logo.png")
    assert result.shape == (60, 60, 4) and 1 in result[..., 3]
    assert (result[result[..., 3] > 0, :3] == (255, 204, 0)).all()


def test_screenshots_compared():
    save("before/home.png")
    shutil.copytree("before", "after")
    follow("Screenshots compared")
    save("after/home.png", picture(seed=1))
    assert b"home.png: different" in follow("Screenshots compared", status=1).stdout
    assert Path("report.html").read_text().count("data:image/") == 3


@pytest.mark.parametrize(
    "step, saying",
    [
        ("--median 31", "from 0 to 30; for example --median 1"),
        ("--sharpen 1,-2", "AMOUNT must be a number from 0 to 100"),
        ("--bilateral 2", "SIGMA_RANGE"),
        ("--threshold half", "from 0 to 255, or otsu"),
        ("--resize 0x5", "WxH"),
        ("--resize 9x9,cubic", "bicubic"),
        ("--crop 5x", "WxH+X+Y"),
        ("--rotate 45", "90, 180 or 270"),
        ("--color-matrix 1,2;3,4", "3 rows of 3 or 4"),
    ],
)
def test_a_bad_parameter_gets_the_range_and_an_example(step, saying):
    refused(*step.split(), save("in.png"), "out.png", status=2, saying=[saying, "for example"])


def test_sizes_that_cannot_be_made_fail_that_image():
    save("in.png")
    refused("--crop", "65x9", "in.png", "out.png", status=1, saying=["64x48", "--resize"])
    refused("--resize", "900000x900000", "in.png", "out.png", status=1, saying="--max-pixels")


def test_the_manual_has_each_filters_current_definition():
    assert runpy.run_path(ROOT / "docs/draw_filters.py")["table"](PROGRAM) in (ROOT / "docs/filters.md").read_text()
