"""TIFF's rarer samples are read rightly, and damage never passes."""

import zlib
from pathlib import Path

import numpy as np
import pytest
from handmade import SHORT, Tiff, assert_loses, assert_not_replaced, flopped_in_place, tiff, written
from PIL import Image
from tool import assert_near, filtered, noise, picture, refused, run

DEFLATE = {259: (SHORT, [8])}


@pytest.mark.parametrize("depth", [8, 16])
@pytest.mark.parametrize("photometric", [8, 9], ids=["CIELAB", "ICCLAB"])
def test_lab(photometric, depth):
    lab = np.array([[[100, 0, 0], [53.7, 0, 0], [0, 0, 0], [60, 40, -30], [60, -20, 35]]])
    srgb = np.array([[[255, 255, 255], [128, 128, 128], [0, 0, 0], [193, 117, 199], [125, 154, 80]]])
    step = 2 ** (depth - 8)
    white = 255 * step if photometric == 9 else 2**depth - 1
    stored = np.rint(lab * [white / 100, step, step]).astype(int) + np.array([0, 128, 128]) * step * (photometric == 9)
    file = tiff((stored % 2**depth).astype(f"u{depth // 8}"), photometric, order=">")
    assert_near(filtered(written(file)) / (2**depth - 1) * 255, srgb, 1)
    assert_loses(file, "Lab becomes RGB")


@pytest.mark.parametrize("photometric", [2, 6, 8], ids=["RGB", "YCbCr", "Lab"])
def test_a_file_cut_in_its_last_strip_fails(photometric):
    samples, start, file = noise(96, 96), 1000, Tiff()
    first = file.image(
        samples, photometric, {273: (SHORT, [start]), 279: (SHORT, [samples.size]), 530: (SHORT, [1, 1])}, [b""]
    )
    whole = file.finish(first).ljust(start, b"\0") + samples.tobytes()
    expected = filtered(written(whole))
    for length in [len(whole) - 1, len(whole) // 2]:
        refused(written(whole[:length]), "out.png", status=1, saying=["truncated", "--salvage"])
    assert_near(filtered("in", "--salvage")[:28], expected[:28])


def test_ycbcr_tiles_match_strips():
    samples, plain = noise(80, 48), {530: (SHORT, [1, 1])}
    padded = np.pad(samples, [(0, 16), (0, 16), (0, 0)])
    tiles = [padded[y : y + 32, x : x + 32].tobytes() for y in (0, 32) for x in (0, 32, 64)]
    tiled = tiff(samples, 6, {**plain, 322: (SHORT, [32]), 323: (SHORT, [32]), 274: (SHORT, [3])}, tiles)
    assert_near(filtered(written(tiled)), filtered(written(tiff(samples, 6, plain)))[::-1, ::-1])


@pytest.mark.parametrize("scale", [1, 256, 257])
def test_palettes_of_8_bit_colours(scale):
    colours, indices = noise(256, 1)[0], noise(channels=1)[..., 0]
    flopped_in_place(tiff(indices, 3, {320: (SHORT, (colours.T.astype(int) * scale).ravel())}))
    assert_near(filtered("in"), colours[indices][:, ::-1])


def test_a_palette_of_16_bit_colours_loses_depth_unless_it_is_kept():
    colours = noise(256, 1, depth=16).ravel()
    flopped_in_place(tiff(noise(channels=1), 3, {320: (SHORT, colours)}))
    assert Image.open("in").tag_v2[320] == tuple(colours)
    assert "sample depth" in run("--blur", 1, "--in-place", "in", status=1).message


@pytest.mark.parametrize("tags", [{}, {322: (SHORT, [32]), 323: (SHORT, [32])}], ids=["strip", "tile"])
def test_any_flipped_bit_in_deflate_fails(tags):
    samples = np.asarray(picture(32, 32)) & 0xF0
    stream = zlib.compress(samples.tobytes())
    Path("flips").mkdir()
    for at in [*range(2, len(stream) - 5, len(stream) // 60), len(stream) - 1]:
        flipped = stream[:at] + bytes([stream[at] ^ 1 << at % 8]) + stream[at + 1 :]
        with pytest.raises(zlib.error):
            zlib.decompress(flipped)
        written(tiff(samples, 2, {**DEFLATE, **tags}, [flipped]), f"flips/{at}.tif")
    assert "gpufilter: 0 written" in run("flips", "out", status=1).message
    assert_near(filtered(written(tiff(samples, 2, {**DEFLATE, **tags}, [stream]))), samples)


def test_a_large_strip_is_checked_to_its_end():
    samples = np.zeros((1500, 1500), np.uint8)
    stream = zlib.compress(samples.tobytes() + b"padding", 1)
    assert not filtered(written(tiff(samples, 1, DEFLATE, [stream]))).any()
    refused(written(tiff(samples, 1, DEFLATE, [stream[:-1] + b"?"])), "out.png", status=1, saying="data check")


def test_samples_that_spell_canons_mark_are_not_camera_raw():
    samples = np.frombuffer(b"CR\2\0\1\2\3\4", np.uint8).reshape(2, 4, 1)
    assert_near(filtered(written(tiff(samples, 1))), samples)
    file = Tiff()
    file.add(b"CR\2\0\0\0\0\0")
    raw = file.finish(file.directory({256: (SHORT, [1])}, following=16))
    refused(written(raw), "out.png", status=1, saying="camera raw")


def test_a_fax_with_a_short_line_loses_only_that_line():
    end_of_line, white, black = "000000000001", "1011", "011"  # runs of 4
    bits = "".join(end_of_line + white + black * (row != 5) for row in range(16)) + end_of_line * 6
    strip = np.packbits([int(bit) for bit in bits]).tobytes()
    written(tiff(np.zeros((16, 8), np.uint8), 0, {258: (SHORT, [1]), 259: (SHORT, [3])}, [strip]))
    refused("in", "out.png", status=1, saying=["row 5", "--salvage"])
    assert_near(np.delete(filtered("in", "--salvage")[..., 0], 5, axis=0), [[255] * 4 + [0] * 4] * 15)
    assert "row 5" in run("--salvage", "--crop", "8x8+0+0", "in", "out.png").message
    assert_not_replaced("damaged data", "--salvage")


@pytest.mark.parametrize(
    "tags", [{278: (SHORT, [16])}, {322: (SHORT, [16]), 323: (SHORT, [16])}], ids=["strip", "tile"]
)
def test_salvage_goes_on_after_a_bad_block(tags):
    samples = noise(16, 48)
    blocks = [zlib.compress(samples[:16].tobytes()), b"not deflate", zlib.compress(samples[32:].tobytes())]
    refused(written(tiff(samples, 2, {**DEFLATE, **tags}, blocks)), "out.png", status=1, saying="row 16")
    samples[16:32] = 128
    assert_near(filtered("in", "--salvage"), samples)


def test_a_vast_tile_on_a_small_picture_is_refused():
    file = tiff(noise(), 2, {322: (SHORT, [32768]), 323: (SHORT, [32768]), **DEFLATE})
    refused(written(file), "out.png", status=1, saying="far larger")
