"""Runs the commands of docs/recipes.md as they are printed there."""

import json
import os
import re
import runpy
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from test_outputs import counts, tagged_photo
from test_steps import page_of_words
from tool import (
    PROGRAM,
    ROOT,
    filtered,
    noise,
    picture,
    pillow_pages,
    pillow_samples,
    png_chunks,
    refused,
    run,
    save,
    write_pam,
)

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


def test_a_responsive_set():
    save("photos/a.jpg", picture(900, 60))
    lines = [json.loads(line) for line in follow("A responsive set").stdout.splitlines()]
    assert {line["output"]: line["width"] for line in lines} == {
        f"site/a-{size}w.{extension}": min(size, 900)
        for size in [400, 800, 1600]
        for extension in ["jpg", "webp", "avif"]
    }
    assert all(os.path.getsize(line["output"]) == line["bytes"] for line in lines)


def test_photos_to_share():
    shutil.copy(ROOT / "samples/logo.png", ".")
    os.utime(tagged_photo("photos/a.jpg", size=(2100, 1000), quality=98), (1e9, 1e9))
    follow("Photos to share")
    shared = Path("shared/a.jpg")
    assert 270_000 < shared.stat().st_size <= 300_000 and shared.stat().st_mtime == 1e9
    assert counts(shared) == [0, 0, 3, 3]
    marked = np.abs(filtered(shared).astype(int) - filtered("photos/a.jpg", "--resize", 2048)).max(2) > 60
    assert marked[500:, 1600:].sum() == marked.sum() > 10_000


def test_originals_without_their_position():
    photo = tagged_photo("photos/a.jpg", 6)
    before = filtered(photo, "--no-orient")
    follow("Originals without their position")
    assert counts(photo) == [0, 4, 3, 3] and Image.open(photo).size == (48, 64)
    run("--lossless", "--rotate", 270, "--in-place", photo)
    assert (filtered(photo) == before).all()


def test_product_shots():
    shot = Image.new("RGB", (200, 200), (250, 250, 250))
    shot.paste(picture(100, 50), (30, 40))
    save("shots/a.tif", shot)
    follow("Product shots")
    made = Image.open("shop/a.png")
    rows = (pillow_samples(made.convert("RGB")) < 240).any((1, 2))
    assert (made.mode, made.size) == ("P", (600, 600)) and rows[150:450].all() and rows.sum() < 312


def test_straight_scans():
    pages = [page_of_words().rotate(degrees, Image.BICUBIC, fillcolor=240) for degrees in [5, -3]]
    save("scans/a.tif", pages[0], save_all=True, append_images=pages[1:])
    follow("Straight scans")
    made = Image.open("archive/a.tif")
    assert (made.mode, made.info["compression"], made.info["dpi"], made.n_frames) == ("1", "group4", (300, 300), 2)
    assert all(page[129:570:18].all() and not page[123].all() for page in pillow_pages("archive/a.tif", "L"))


def test_looks_and_edges():
    shutil.copy(ROOT / "samples/look.cube", ".")
    save("photos/a.png", Image.linear_gradient("L"))
    follow("Looks and edges")
    made = pillow_samples("graded/a.png").astype(int)
    assert made[40, 0, 2] > made[40, 0, 0] + 30 and made[200, 0, 0] > made[200, 0, 2] + 30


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


@pytest.mark.parametrize("mode", ["L", "RGBA"])
def test_scans_for_ocr(mode):
    page = np.tile(np.linspace(90, 240, 203), (100, 1))
    ink = np.zeros(page.shape, bool)
    ink[40:46] = True
    page[ink] *= 0.4
    page[70, ::9] = 0  # specks
    save("scans/page.png", Image.fromarray(page.astype(np.uint8)).convert(mode), dpi=(300, 300))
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
        ("--rotate left", "DEGREES must be a number"),
        ("--pad 0:1", "W:H"),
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
