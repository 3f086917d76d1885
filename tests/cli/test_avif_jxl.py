"""AVIF and JPEG XL, by way of our own reader. tests/peers compares them with other programs."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from parts import packet, with_xmp
from PIL import Image, ImageCms, ImageOps
from tool import (
    assert_near,
    command,
    filtered,
    info,
    noise,
    picture,
    pillow_samples,
    png_chunk,
    png_chunks,
    raw_png,
    run,
    save,
    write_pam,
)

both = pytest.mark.parametrize("kind", ["avif", "jxl"])


@both
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_lossless_stays_lossless(kind, channels):
    run("--lossless", write_pam("in.pam", noise(33, 17, channels)), f"a.{kind}")
    run("--flop", "--in-place", f"a.{kind}")
    assert_near(filtered(f"a.{kind}"), noise(33, 17, channels)[:, ::-1])


@pytest.mark.parametrize(("kind", "tolerance"), [("avif", 9), ("jxl", 0)])
def test_16_bits(kind, tolerance):
    samples = noise(channels=4, depth=16)
    message = run("--lossless", write_pam("in.pam", samples), f"a.{kind}").message
    assert ("12 bits" in message) == (kind == "avif")
    assert_near(once := filtered(f"a.{kind}"), samples, tolerance)
    run("--flop", "--in-place", f"a.{kind}")
    assert_near(filtered(f"a.{kind}"), once[:, ::-1])


@pytest.mark.parametrize("kind", ["avif", "jxl", "webp"])
def test_quality_and_effort(kind):
    def made(*options):
        run(*options, save("in.png", picture(96, 80)), f"a.{kind}")
        return Path(f"a.{kind}").stat().st_size, np.abs(
            filtered(f"a.{kind}") - np.asarray(picture(96, 80), float)
        ).mean()

    low, high = made("--quality", 30), made("--quality", 95)
    assert low[0] < high[0] and low[1] > high[1] and high[1] < 5
    assert made("--effort", 1) != made("--effort", 6)


@both
@pytest.mark.parametrize("orientation", range(1, 9))
def test_an_orientation_becomes_the_files_own(kind, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    run("--no-orient", "--lossless", save("in.png", exif=exif), f"a.{kind}")
    upright = ImageOps.exif_transpose(Image.open("in.png"))
    run(f"a.{kind}", "out.png")
    assert_near(pillow_samples("out.png"), pillow_samples(upright))
    assert Image.open("out.png").getexif()[274] == 1 and info(f"a.{kind}")["width"] == upright.width


@both
def test_metadata_is_carried(kind):
    exif, profile = Image.Exif(), ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    exif[272] = "Model"
    Path("in.jpg").write_bytes(with_xmp(save("in.jpg", exif=exif, icc_profile=profile).read_bytes(), 'dc:title="a"'))
    assert run("--lossless", "in.jpg", f"a.{kind}").message == run(f"a.{kind}", "out.jpg").message == ""
    assert Image.open("out.jpg").getexif()[272] == "Model" and Image.open("out.jpg").info["icc_profile"] == profile
    assert packet('dc:title="a"') in Path("out.jpg").read_bytes()
    run("--strip", "--in-place", f"a.{kind}")
    assert b"Model" not in Path(f"a.{kind}").read_bytes()


@both
@pytest.mark.parametrize("code", [(12, 13), (9, 16), (9, 18)])
def test_coded_colour_is_carried(kind, code):
    Path("in.png").write_bytes(raw_png(24, 16, 8, 2, noise(), png_chunk(b"cICP", bytes([*code, 0, 1]))))
    run("--lossless", "in.png", f"a.{kind}")
    run(f"a.{kind}", "out.png")
    assert png_chunks("out.png")["cICP"] == bytes([*code, 0, 1])
    assert_near(filtered(f"a.{kind}", "--strip"), filtered("in.png", "--strip"))


@both
def test_what_follows_the_file_is_not_dropped_in_place(kind):
    run(save("in.png"), f"a.{kind}")
    Path(f"a.{kind}").write_bytes(Path(f"a.{kind}").read_bytes() + b"a note that someone added")
    assert "--allow-loss" in run("--flop", "--in-place", f"a.{kind}", status=1).message


def test_a_jpeg_loads_none_of_the_large_libraries():
    def loaded(output):
        run(save("in.jpg"), output)
        return subprocess.run(
            command("in.jpg", output), env=os.environ | {"LD_DEBUG": "files"}, capture_output=True
        ).stderr

    assert b"libavif" in loaded("out.avif")
    assert not any(name in loaded("out.jpg") for name in [b"libavif", b"libheif", b"libjxl", b"libgif"])


@pytest.mark.parametrize(("kind", "library"), [("avif", "libavif"), ("jxl", "libjxl"), ("gif", "libgif")])
def test_a_missing_library_is_named(kind, library):
    run(save("in.png"), f"a.{kind}")
    Path("broken").mkdir()
    for version in [*range(20), *(f"0.{minor}" for minor in range(20))]:
        Path(f"broken/{library}.so.{version}").write_text("no library")
    path = f"broken:{os.environ.get('LD_LIBRARY_PATH', '')}"
    message = run(f"a.{kind}", "out.png", status=1, env=os.environ | {"LD_LIBRARY_PATH": path}).message
    assert "install the package" in message and library in message


@pytest.mark.parametrize("size", [(70, 50), (1100, 700)])
def test_a_gray_avif_is_lossy_or_lossless_as_it_was(size):
    save("in.png", picture(*size).convert("L"))
    for options in [], ["--lossless"]:
        run("--effort", 1, *options, "in.png", "a.avif")
        run("--effort", 1, "--flop", "a.avif", "b.avif")
        assert (filtered("b.avif") == filtered("a.avif", "--flop")).all() == bool(options)


def test_an_avif_keeps_its_pixels_aspect():
    run(save("in.png", dpi=(100, 200)), "a.avif")
    run("a.avif", "out.png")
    assert Image.open("out.png").info["aspect"] == (100, 200)
