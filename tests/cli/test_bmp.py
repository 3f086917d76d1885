"""Every ordinary kind of BMP gives its own pixels, and nothing in one is lost in silence."""

import struct

import numpy as np
import pytest
from handmade import assert_loses, assert_not_replaced, bmp, bmp_rows, flopped_in_place, written
from PIL import Image, ImageCms
from tool import assert_near, filtered, noise, pillow_samples, png_chunks, refused, run

COLOURS = noise(256, 1)[0]
RGB = noise(7, 6)
BGR = bmp_rows(RGB[..., ::-1])


def palette(count=256, entry_bytes=4):
    return np.pad(COLOURS[:count, ::-1], [(0, 0), (0, entry_bytes - 3)]).tobytes()


@pytest.mark.parametrize("header", [12, 16, 40, 52, 56, 64, 108, 124])
def test_every_header(header):
    indices = np.arange(256, dtype=np.uint8).reshape(16, 16)
    indexed = bmp(16, 16, 8, bmp_rows(indices), header, palette=palette(entry_bytes=3 if header == 12 else 4))
    assert_near(filtered(written(indexed)), COLOURS[indices])
    assert_near(filtered(written(bmp(7, 6, 24, BGR, header))), RGB)


@pytest.mark.parametrize("bits", [1, 2, 4])
def test_packed_indices(bits):
    indices = noise(13, 3, 1) % 2**bits
    rows = np.packbits(np.unpackbits(indices, axis=2)[..., -bits:].reshape(3, -1), axis=1)
    assert_near(filtered(written(bmp(13, 3, bits, bmp_rows(rows), palette=palette(2**bits)))), COLOURS[indices[..., 0]])


def test_past_a_short_palette_is_black():
    assert_near(filtered(written(bmp(2, 1, 8, b"\1\xf0\0\0", palette=palette(2)))), [[COLOURS[1], [0, 0, 0]]])


def test_top_down_and_true_colour_with_a_palette():
    assert_near(filtered(written(bmp(7, -6, 24, BGR))), RGB[::-1])
    flopped_in_place(bmp(7, 6, 24, BGR, palette=palette(), colours=256, after=b"\0\0"))
    assert_near(pillow_samples("in"), RGB[:, ::-1])


@pytest.mark.parametrize(
    ("header", "compression", "bits", "masks", "pixel", "expected"),
    [
        (40, 0, 16, [], 0b1_11111_10000_00001, [255, 132, 8]),
        (40, 3, 16, [0xF800, 0x7E0, 0x1F], 0b11111_100000_00001, [255, 130, 8]),
        (56, 3, 16, [0xF00, 0xF0, 0xF, 0xF000], 0x4123, [17, 34, 51, 68]),
        (52, 3, 32, [0xFF, 0xFF0000, 0xFF00], 0x04030201, [1, 3, 2]),
        (56, 3, 32, [0xFF << 24, 0xFF0000, 0xFF00, 0], 0x04030201, [4, 3, 2]),
        (40, 6, 32, [0xFF0000, 0xFF00, 0xFF, 0xFF << 24], 0x04030201, [3, 2, 1, 4]),
        (124, 3, 32, [0xFF0000, 0xFF00, 0xFF, 0xFF << 24], 0x00030201, [3, 2, 1, 0]),
        (40, 3, 32, [0x3FF << 20, 0x3FF << 10, 0x3FF], 0x3FF << 20 | 0x200 << 10 | 1, [65535, 0x8020, 64]),
        (40, 0, 32, [], 0x00030201, [3, 2, 1, 255]),
        (40, 0, 32, [], 0x04030201, [3, 2, 1, 4]),
    ],
)
def test_bit_fields(header, compression, bits, masks, pixel, expected):
    file = bmp(1, 1, bits, struct.pack("<I", pixel), header, compression, struct.pack(f"<{len(masks)}I", *masks))
    assert filtered(written(file)).tolist() == [[expected]]


@pytest.mark.parametrize(
    ("bits", "codes"),
    [
        (8, "0201 0003 020304 00 0000  0002 0201 0105 0106 0001"),
        (4, "0211 0003 2340 0000  0002 0201 0256 0001"),
    ],
)
def test_runs_literals_and_jumps(bits, codes):
    file = bmp(5, 4, bits, bytes.fromhex(codes), compression=1 if bits == 8 else 2, palette=palette(16))
    expected = COLOURS[np.array([[0] * 5, [0, 0, 5, 6, 0], [0] * 5, [1, 1, 2, 3, 4]])]
    flopped_in_place(file)
    assert_near(pillow_samples(Image.open("in").convert("RGB")), expected[:, ::-1])
    assert_loses(file + b"more", "trailing data")


def test_salvage_keeps_the_bottom_of_a_cut_file():
    runs = bmp(7, 6, 8, b"\7\1\0\0" * 4, compression=1, palette=palette(2))
    for cut, bottom in [(bmp(7, 6, 24, BGR[:100]), RGB[2:]), (runs, np.full((4, 7, 3), COLOURS[1]))]:
        refused(written(cut), "out.png", status=1, saying=["truncated", "--salvage"])
        assert_near(filtered("in", "--salvage"), np.vstack([np.full((2, 7, 3), 128), bottom]))
        assert_not_replaced("damaged data", "--salvage")


@pytest.mark.parametrize(
    ("file", "saying"),
    [
        (bmp(2, 2, 8, b"\x09\1\0\1", compression=1, palette=palette(2)), "passes the end"),
        (bmp(1, 1, 16, bytes(4), compression=3, fields=struct.pack("<3I", 5, 2, 8)), "has a gap"),
        (bmp(1, 1, 8, bytes(4)), "no palette"),
        (bmp(1, 1, 7, bytes(4)), "number of bits"),
        (bmp(1, 1, 0, bytes(4), compression=5), "wraps a JPEG or PNG"),
        (bmp(1, 1, 1, bytes(4), header=64, compression=3), "Huffman"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(file, saying):
    refused(written(file), "out.png", status=1, saying=saying)


def with_profile(kind, data):
    fields = bytes(16) + kind[::-1] + bytes(52) + struct.pack("<II", 124 + len(BGR), len(data))
    return bmp(7, 6, 24, BGR, 124, fields=fields, after=data)


def test_an_embedded_profile_is_carried_and_a_linked_one_lost():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    assert run(written(with_profile(b"MBED", profile)), "out.png").message == ""
    assert Image.open("out.png").info["icc_profile"] == profile
    assert_loses(with_profile(b"MBED", profile) + b"more", "trailing data")
    assert_loses(with_profile(b"LINK", b"C:\\wide.icc\0"), "a link to a profile")


@pytest.mark.parametrize("scales", [[1, 1, 1], [0.9011, 0.8836, 1.2546]], ids=["chromaticities", "XYZ"])
def test_calibration_is_the_colour_description(scales):
    adobe = np.array([[0.64, 0.33, 0.03], [0.21, 0.71, 0.08], [0.15, 0.06, 0.79]])
    endpoints = (adobe * np.array(scales)[:, None] * 2**30).astype("<u4").tobytes()
    run(written(bmp(7, 6, 24, BGR, 108, fields=bytes(20) + endpoints + struct.pack("<I", 2 << 16) * 3)), "out.png")
    chunks = png_chunks("out.png")
    assert struct.unpack(">I", chunks["gAMA"]) == (50000,)
    assert_near(np.frombuffer(chunks["cHRM"], ">u4") / 1e5, [0.3127, 0.329, *adobe[:, :2].flat], 0.001)


def test_unknown_data_is_lost():
    assert_loses(bmp(7, 6, 24, BGR, after=b"a note"), "trailing data")
    assert_loses(bmp(7, 6, 24, BGR, palette=b"a note" * 9), "data before the pixels")
