"""diff, and the assertion over it."""

import json
import os
from pathlib import Path

import gpufilter
import numpy as np
import pytest
from gpufilter.testing import assert_image_matches
from PIL import Image
from tool import noise, picture, pillow_samples, run, save


def changed():
    pixels = np.array(picture())
    pixels[10:12, 20:25] ^= 64
    return pixels


def test_every_kind_of_source_gives_the_commands_figures():
    a, b = save("a.png"), save("b.png", Image.fromarray(changed()))
    expected = json.loads(run("diff", "--json", a, b, status=1).stdout)
    for source in [b, str(b), b.read_bytes(), changed(), changed()[..., ::-1].copy()[..., ::-1], Image.open(b)]:
        found = gpufilter.diff(a, source)
        assert (found.same, found.pixels, found.largest, found.boxes) == (False, 10, 64, [(20, 10, 5, 2)])
        assert (found.psnr, found.ssim) == pytest.approx((expected["psnr"], expected["ssim"]), abs=1e-4)
        assert (found.sizes, found.pages, found.heatmap) == (((64, 48), (64, 48)), (1, 1), None)
    assert (gpufilter.diff(a, b, heatmap=True).heatmap[..., 0] == 255).sum() == 10
    palette = picture().quantize(9)
    assert gpufilter.diff(palette, palette.convert("RGB")).same
    with pytest.raises(TypeError, match="same"):
        bool(found)


def test_pillow_images_lose_nothing():
    for mode in ["I", "I;16", "I;16B"]:
        assert not gpufilter.diff(Image.new(mode, (9, 9), 1000), Image.new(mode, (9, 9), 50000)).same
    keyed = save("keyed.png", Image.new("RGB", (4, 4), "red"), transparency=(255, 0, 0))
    assert gpufilter.diff(keyed, Image.open(keyed)).same
    frames = Image.open(save("frames.gif", save_all=True, append_images=[picture(seed=1)]))
    for image in [Image.new("F", (9, 9), 0.1), Image.new("I", (9, 9), -1), frames]:
        with pytest.raises(ValueError, match="pass its file"):
            gpufilter.diff(image, image)


def test_rules():
    a, b = np.array(picture()), changed()
    passing = {"tolerance": 64, "allow_pixels": 10, "ignore": [(20, 10, 5, 1), "5x1+20+11"]}
    failing = {"tolerance": 63, "allow_pixels": "0.32%", "ignore": "4x2+20+10", "ignore_antialiasing": True}
    assert all(gpufilter.diff(a, b, **{name: value}).same for name, value in passing.items())
    assert not any(gpufilter.diff(a, b, **{name: value}).same for name, value in failing.items())
    assert gpufilter.diff(a, b, allow_pixels="0.33%").same
    wrong = [("ignore", (1, 2, 3, 4)), ("ignore", [(0, 0, 0, 1)]), ("allow_pixels", 0.1), ("allow_pixels", -1)]
    for name, value in wrong:
        with pytest.raises(ValueError, match=name):
            gpufilter.diff(a, b, **{name: value})
    for source, how in [(b"", {}), (b"junk", {}), ("nowhere", {}), (b, {"tolerance": -1}), (b, {"timeout": 1e-9})]:
        with pytest.raises(gpufilter.Error):
            gpufilter.diff(source, source, **how)


def test_the_assertion_from_a_first_run_to_an_accepted_change(monkeypatch):
    stored, reports = Path("images/home.png"), Path("gpufilter-reports")
    with pytest.raises(AssertionError, match="does not exist(.|\n)*GPUFILTER_UPDATE=1"):
        assert_image_matches(picture(), stored)
    assert not stored.exists()
    assert_image_matches(picture(), stored, update=True)
    assert_image_matches(save("same.bmp"), stored)
    assert not os.listdir(reports)

    before = stored.read_bytes()
    with pytest.raises(AssertionError, match=r"5 differing pixels.* at 5x1\+20\+11\nReport: ") as failure:
        assert_image_matches(changed(), stored, ignore=[(0, 0, 64, 11)], ignore_antialiasing=True)
    copy, report = sorted(reports.absolute().iterdir())
    assert str(report) in str(failure.value) and '"boxes":[[20,11,5,1]]' in report.read_text()
    assert (pillow_samples(copy) == changed()).all() and stored.read_bytes() == before

    monkeypatch.setenv("GPUFILTER_UPDATE", "1")
    assert_image_matches(changed(), stored, allow_pixels=10)
    assert stored.read_bytes() == before
    assert_image_matches(changed(), stored)
    assert (pillow_samples(stored) == changed()).all() and not os.listdir(reports)


def test_an_update_stores_nothing_damaged_or_inexact():
    before = save("x.png").read_bytes()
    with pytest.raises(gpufilter.Error):
        assert_image_matches(before[:-100], "x.png", update=True)
    with pytest.raises(ValueError, match="exactly"):
        assert_image_matches(noise(), "x.jpg", update=True)
    assert os.listdir() == ["x.png"] and Path("x.png").read_bytes() == before
    Path("x.png").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(gpufilter.Error, match="x.png"):
        assert_image_matches(picture(), "x.png")
