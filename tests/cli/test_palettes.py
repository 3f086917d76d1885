"""Palettes and single bits are kept through moves, and GIF's are chosen well."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from parts import packet
from PIL import Image, ImageDraw
from tool import assert_near, filtered, noise, pages_of, picture, pillow_samples, png_chunk, raw_png, run, save, visible

MOVES = ["--rotate", 90, "--flop", "--crop", "9x13+2+3", "--resize", "300%,nearest"]


def mask(colours):
    """Two of its classes share a colour."""
    image = Image.fromarray(noise(channels=1)[..., 0] % colours if colours < 256 else noise(channels=1)[..., 0], "P")
    palette = noise(colours, 1)[0]
    palette[1] = palette[0]
    image.putpalette(palette.tobytes())
    return image


def moved(samples):
    return np.rot90(samples, -1)[:, ::-1][3:16, 2:11].repeat(3, axis=0).repeat(3, axis=1)


@pytest.mark.parametrize("kind", ["png", "tif", "bmp", "gif"])
@pytest.mark.parametrize("colours", [4, 16, 256])
def test_a_mask_keeps_its_classes(kind, colours):
    before = Image.open(save(f"in.{kind}", mask(colours), optimize=False))
    assert run(*MOVES, f"in.{kind}", f"out.{kind}").message == ""
    after = Image.open(f"out.{kind}")
    assert after.mode == "P" and after.getpalette()[: 3 * colours] == before.getpalette()[: 3 * colours]
    assert_near(np.asarray(after), moved(np.asarray(before)))


@pytest.mark.parametrize("kind", ["png", "gif"])
def test_a_palette_keeps_its_transparency(kind):
    run("--flop", save(f"in.{kind}", mask(16), transparency=5, optimize=False), f"out.{kind}")
    assert Image.open(f"out.{kind}").info["transparency"] == 5
    assert_near(filtered(f"out.{kind}"), filtered(f"in.{kind}", "--flop"))


@pytest.mark.parametrize("chain", [["--resize", "50%"], ["--invert"], ["--gray"], ["--channels", "rgb"]])
def test_any_other_step_works_on_the_colours(chain):
    run(*chain, save("in.png", mask(16)), "out.png")
    assert_near(pillow_samples("out.png"), filtered(save("colours.png", mask(16).convert("RGB")), *chain))


@pytest.mark.parametrize(("kind", "how"), [("png", {}), ("tif", {"compression": "group4"}), ("tif", {}), ("bmp", {})])
def test_one_bit_stays_one(kind, how):
    image = picture(24, 16).convert("1")
    run(*MOVES, save(f"in.{kind}", image, **how), f"out.{kind}")
    after = Image.open(f"out.{kind}")
    assert after.mode == "1" and (kind != "tif" or after.info["compression"] == "group4")
    assert_near(np.asarray(after), moved(np.asarray(image)))


def test_a_flopped_fax_or_drawing_grows_little():
    page = Image.new("L", (900, 600), 255)
    for line in range(40):
        ImageDraw.Draw(page).text(
            (20 + line, 14 * line), f"Line {line}: the quick brown fox jumps over the lazy dog. " * 2, fill=line
        )
    for path in (
        save("fax.tif", page.point(lambda level: 255 * (level > 99), "1"), compression="group4"),
        save("drawing.png", page.convert("RGB").quantize(64), optimize=True),
    ):
        size = path.stat().st_size
        run("--flop", "--in-place", path)
        assert path.stat().st_size <= 1.2 * size


def test_a_threshold_gives_group_4():
    run("--threshold", 128, save("in.png"), "out.tif")
    assert Image.open("out.tif").info["compression"] == "group4"
    assert_near(pillow_samples(Image.open("out.tif").convert("L")), filtered("in.png", "--threshold", 128))


def test_a_gif_of_few_colours_is_exact():
    run("--lossless", save("in.png", Image.fromarray(noise(16, 16))), "out.gif")
    assert_near(pillow_samples(Image.open("out.gif").convert("RGB")), noise(16, 16))


def test_a_photo_as_a_gif_is_nearer_than_pillows():
    photo = picture(200, 150)
    assert run(save("in.png", photo), "out.gif").message == ""
    assert "exact pixels" in run("--lossless", "in.png", "out.gif").message
    palette = photo.quantize(256)

    def error(image):
        return np.square(np.asarray(image.convert("RGB"), float) - np.asarray(photo)).mean()

    assert error(Image.open("out.gif")) < error(photo.quantize(palette=palette))


def test_a_gif_has_no_partial_alpha():
    samples = np.array([[[9, 9, 9, alpha] for alpha in (0, 127, 128, 255)]], "u1")
    assert "alpha" in run(save("in.png", Image.fromarray(samples)), "out.gif").message
    assert filtered("out.gif")[0, :, 3].tolist() == [0, 0, 255, 255]


def test_a_gifs_comment_and_xmp_are_carried_and_an_unknown_extension_is_lost():
    data = save("in.gif", mask(16), comment=b"words" * 99).read_bytes()
    xmp = b"!\xff\x0bXMP DataXMP" + packet('dc:title="kept"') + b"\1" + bytes(range(255, -1, -1)) + b"\0"
    Path("in.gif").write_bytes(data[:-1] + xmp + b";")
    run("--blur", 1, "--in-place", "in.gif")
    assert Image.open("in.gif").info["comment"] == b"words" * 99 and xmp in Path("in.gif").read_bytes()
    Path("in.gif").write_bytes(data[:-1] + b"!\xff\x0bSOMEPROGRAM\2hi\0;")
    assert "other metadata" in run("--flop", "--in-place", "in.gif", status=1).message


@pytest.mark.parametrize("photometric", [0, 1])
def test_a_tiffs_stored_bits_keep_their_sense(photometric):
    save("in.tif", picture().convert("1"), tiffinfo={262: photometric})
    before = filtered("in.tif", "--flop")
    run("--flop", "--in-place", "in.tif")
    assert Image.open("in.tif").tag_v2[262] == photometric
    assert_near(filtered("in.tif"), before)


def test_stripping_converts_a_palettes_entries():
    data = save("in.png", mask(16)).read_bytes()
    Path("in.png").write_bytes(data[:33] + png_chunk(b"cICP", bytes([12, 8, 0, 1])) + data[33:])
    run("--flop", "--strip", "in.png", "out.png")
    assert_near(np.asarray(Image.open("out.png")), np.asarray(mask(16))[:, ::-1])
    assert_near(filtered("out.png"), filtered("in.png", "--flop", "--strip"))
    run("--gray", "--strip", "in.png", "out.png")
    assert_near(filtered("out.png"), filtered("in.png", "--gray", "--strip"))


@pytest.mark.parametrize(("disposal", "blend"), [(0, 0), (1, 1), (2, 1)])
def test_an_apng_keeps_its_palette(disposal, blend):
    rows = [noise(channels=1, seed=seed)[..., 0] % 16 for seed in range(3)]

    def control(number, side):
        return png_chunk(b"fcTL", struct.pack(">5I2H2B", number, *side, 24 - side[0], 0, 1, 10, disposal, blend))

    before = png_chunk(b"PLTE", noise(16, 1).tobytes()) + png_chunk(b"tRNS", b"\xff\xff\xff\0")
    before += png_chunk(b"acTL", struct.pack(">II", 3, 0)) + control(0, (24, 16))
    after = b""
    for number, side in (1, 9), (2, 14):
        pixels = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows[number][:side, :side]))
        after += control(2 * number - 1, (side, side)) + png_chunk(b"fdAT", struct.pack(">I", 2 * number) + pixels)
    Path("in.png").write_bytes(raw_png(24, 16, 8, 3, rows[0], before, after))
    run("--rotate", 90, "in.png", "out.png")
    assert Image.open("out.png").mode == "P"
    assert_near(visible(pages_of("out.png")), visible(pages_of("in.png", "--rotate", 90)))


def test_a_still_gif_keeps_its_delay():
    run("--flop", "--in-place", save("in.gif", mask(16), duration=250))
    assert Image.open("in.gif").info["duration"] == 250
