"""Pixels in and out of each format, whole and damaged."""

import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from tool import (
    BACKEND,
    assert_near,
    filtered,
    noise,
    picture,
    pillow_samples,
    png_chunk,
    raw_png,
    refused,
    run,
    save,
    with_segment,
    write_pam,
)

MODES = ["L", "LA", "RGB", "RGBA"]


@pytest.mark.parametrize("extension", ["png", "tiff", "bmp", "tga", "webp"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_lossless_outputs_open_in_pillow(extension, channels):
    samples = noise(23, 9, channels)
    run("--lossless", write_pam("in.pam", samples), f"out.{extension.upper()}")
    written = Image.open(f"out.{extension.upper()}")
    assert written.format == extension.upper()
    assert_near(pillow_samples(written.convert(MODES[channels - 1])), samples)


@pytest.mark.parametrize("extension", ["png", "tiff", "pam"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_16_bits_survive_and_scale_with_rounding(extension, channels):
    samples = noise(23, 9, channels, depth=16)
    run("--compression", "best", write_pam("in.pam", samples), f"out.{extension}")
    assert_near(filtered(f"out.{extension}"), samples)
    assert_near(filtered(f"out.{extension}", "--depth", 8), np.floor(samples / 257 + 0.5))


def test_16_bit_gray_does_not_turn_white_in_a_jpeg():
    Path("in.png").write_bytes(raw_png(8, 8, 16, 0, [struct.pack(">H", 100 * 257) * 8] * 8))
    run("in.png", "out.jpg")
    assert_near(pillow_samples("out.jpg"), np.full((8, 8, 1), 100))


@pytest.mark.parametrize("subsampling, index", [(444, 0), (422, 1), (420, 2)])
def test_jpeg_output_equals_libjpegs(subsampling, index):
    run("--quality", 77, "--subsampling", subsampling, save("in.png", picture(67, 45)), "out.jpg")
    assert_near(
        pillow_samples("out.jpg"), pillow_samples(save("peer.jpg", picture(67, 45), quality=77, subsampling=index))
    )


def test_transparency_is_flattened_on_the_background():
    write_pam("in.pam", np.array([[[10, 20, 30, 0], [200, 100, 0, 51], [1, 2, 3, 255]]], np.uint8))
    run("in.pam", "out.ppm")
    assert pillow_samples("out.ppm").tolist() == [[[255, 255, 255], [244, 224, 204], [1, 2, 3]]]
    assert filtered("in.pam", "--channels", "rgb", "--background", "#00f")[0, 1].tolist() == [40, 20, 204]
    write_pam("clear.pam", np.zeros((16, 16, 2), np.uint8))
    run("clear.pam", "white.jpg")
    run("--background", "red", "clear.pam", "red.jpg")
    assert_near(pillow_samples("white.jpg"), np.full((16, 16, 1), 255))
    assert_near(pillow_samples("red.jpg")[8, 8], [255, 0, 0], 1)


def test_forced_types():
    write_pam("in.pam", np.array([[[7]]], np.uint8))
    assert filtered("in.pam", "--channels", "rgba", "--depth", 16).tolist() == [[[1799, 1799, 1799, 65535]]]
    write_pam("in.pam", np.array([[[65535, 0, 0, 65535]]], np.uint16))
    assert filtered("in.pam", "--channels", "gray", "--depth", 8).tolist() == [[[76]]]


def test_palette_and_keyed_transparency():
    palette = png_chunk(b"PLTE", bytes([255, 0, 0, 0, 255, 0, 0, 0, 255])) + png_chunk(b"tRNS", bytes([0, 128]))
    Path("palette.png").write_bytes(raw_png(3, 1, 2, 3, [[0b00011000]], palette))
    assert filtered("palette.png").tolist() == [[[255, 0, 0, 0], [0, 255, 0, 128], [0, 0, 255, 255]]]
    Path("keyed.png").write_bytes(raw_png(2, 1, 4, 0, [[0x35]], png_chunk(b"tRNS", b"\0\5")))
    assert filtered("keyed.png").tolist() == [[[51, 255], [85, 0]]]


@pytest.mark.parametrize("extension", ["jpg", "tiff"])
def test_cmyk_is_not_inverted(extension):
    save(f"in.{extension}", Image.new("CMYK", (16, 16), (0, 255, 153, 51)))
    assert_near(filtered(f"in.{extension}")[8, 8], [204, 0, 82], 2)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA"])
@pytest.mark.parametrize("compression", [None, "tiff_lzw", "packbits"])
def test_tiff_modes(mode, compression):
    image = picture(37, 21).convert(mode)
    save("in.tiff", image, compression=compression)
    assert_near(filtered("in.tiff"), pillow_samples(image.convert({"1": "L", "P": "RGB"}.get(mode, mode))))


@pytest.mark.parametrize(
    "text, samples",
    [
        (b"P1\n# two by two\n2 2\n10\n0 1", [[[0], [255]], [[255], [0]]]),
        (b"P4 9 1\n\x80\x80", [[[0]] + [[255]] * 7 + [[0]]]),
        (b"P2\r\n2 1\r\n15\r\n3 15", [[[51], [255]]]),
        (b"P3 1 1 255 1 2 3\n", [[[1, 2, 3]]]),
        (b"P5 2#width\n1 255\n\n ", [[[10], [32]]]),
        (b"P6 1 1 1023\n\0\0\2\0\3\xff", [[[0, 32800, 65535]]]),
        (b"P7\n#c\nTUPLTYPE GRAYSCALE_ALPHA\nWIDTH 1\nHEIGHT 1\nDEPTH 2\nMAXVAL 1\nENDHDR\n\0\1", [[[0, 255]]]),
    ],
)
def test_netpbm(text, samples):
    Path("in").write_bytes(text)
    assert filtered("in").tolist() == samples


def test_content_beats_the_name():
    save("really-png.JPEG", format="PNG")
    assert_near(filtered("really-png.JPEG"), pillow_samples(picture()))
    run("really-png.JPEG", "no-extension")
    run("--format", "bmp", "really-png.JPEG", "named.png")
    assert (Image.open("no-extension").format, Image.open("named.png").format) == ("PNG", "BMP")


@pytest.mark.parametrize(
    "name, data, saying",
    [
        ("a.jpg", b"GIF89a" + bytes(40) + b";", "GIF"),
        ("a.jpg", b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "HEIC"),
        ("a.jpg", b"\0\0\0\x1cftypmif1\0\0\0\0mif1avifmiaf\0\0\0\x08meta", "AVIF"),
        ("a.NEF", b"MM\0*\0\0\0\x08" + bytes(40), "camera raw"),
        ("a.pgm", b"P5 1 1 9\n\x0a", "above the largest"),
        ("a.pgm", b"P5 0 1 9\n", "no pixels"),
    ],
)
def test_refusals_name_the_cause(name, data, saying):
    Path(name).write_bytes(data)
    refused(name, "out.png", status=1, saying=saying)


def test_12_bit_jpeg_is_refused_by_name():
    Path("in.jpg").write_bytes(save("in.jpg").read_bytes().replace(b"\xff\xc0\0\x11\x08", b"\xff\xc1\0\x11\x0c"))
    refused("in.jpg", "out.png", status=1, saying="12-bit JPEG")


@pytest.mark.parametrize("claimed", [0, 65535, 400])
def test_a_height_that_follows_the_scan(claimed):
    whole = save("whole.jpg").read_bytes()
    at = whole.index(b"\xff\xc0") + 5
    scan = whole[:at] + struct.pack(">H", claimed) + whole[at + 2 : -2] + b"\xff\xdc\0\4\0\x30\xff\xd9"
    Path("in.jpg").write_bytes(scan)
    assert run("in.jpg", "out.png").message == ""
    assert_near(pillow_samples("out.png"), pillow_samples("whole.jpg"))


def test_apples_png_is_refused_by_name():
    whole = save("in.png").read_bytes()
    Path("in.png").write_bytes(whole[:8] + png_chunk(b"CgBI", bytes(4)) + whole[8:])
    refused("in.png", "out.png", status=1, saying="Apple")


def test_lossless_jpeg_is_refused_by_name():
    frame = b"\xff\xc3\0\x0b\x08\0\x01\0\x08\x01\x01\x11\0"
    table = b"\xff\xc4\0\x14\0\x01" + bytes(16)
    scan = b"\xff\xda\0\x08\x01\x01\0\x01\0\0" + b"\0"
    Path("in.jpg").write_bytes(b"\xff\xd8" + frame + table + scan + b"\xff\xd9")
    refused("in.jpg", "out.png", status=1, saying="lossless")


@pytest.mark.parametrize("extension", ["png", "tiff", "webp"])
def test_the_first_of_many_images_is_used_for_another_format(extension):
    name = save(f"in.{extension}", save_all=True, append_images=[picture(seed=5)], lossless=True)
    assert "only the first" in run(name, "out.ppm").message
    assert run("-q", name, "out.ppm").message == ""
    assert_near(pillow_samples("out.ppm"), pillow_samples(picture()))
    assert "would lose" in run("--format", "ppm", "--in-place", name, name, status=1).message


@pytest.mark.parametrize("kind", ["jpg", "progressive.jpg", "png", "bmp", "ppm", "webp", "tiff"])
def test_a_cut_file_never_passes_as_whole(kind):
    whole = save(f"whole.{kind}", picture(96, 96), progressive="progressive" in kind).read_bytes()
    Path("cuts").mkdir()
    scan_starts = [at for at in range(1, len(whole)) if kind.endswith("jpg") and whole[at : at + 2] == b"\xff\xc4"]
    for length in [*range(1, len(whole) - 20, len(whole) // 40), *scan_starts]:
        Path(f"cuts/{length}.{kind}").write_bytes(whole[:length])
    assert "gpufilter: 0 written" in run("cuts", "out", status=1).message
    assert list(Path("out").iterdir()) == []


@pytest.mark.parametrize("extension", ["jpg", "png", "ppm", "webp", "tiff"])
def test_salvage_writes_the_rows_that_are_there(extension):
    whole = save(f"whole.{extension}", picture(200, 200))
    Path("cut").write_bytes(whole.read_bytes()[: whole.stat().st_size * 2 // 3])
    assert "wrote what could be read" in run("--salvage", "cut", "out.png").message
    assert_near(pillow_samples("out.png")[:40], filtered(whole)[:40])
    assert_near(pillow_samples("out.png")[-1], np.full((200, 3), 128))


HARMLESS = {
    "no end marker": lambda jpeg: jpeg[:-2],
    "a trailer": lambda jpeg: jpeg + b"\xff\xd8 a video follows",
    "zeros before the end": lambda jpeg: jpeg[:-2] + bytes(500) + jpeg[-2:],
    "junk before the end": lambda jpeg: jpeg[:-2] + bytes(range(7, 200)) + jpeg[-2:],
    "junk between segments": lambda jpeg: jpeg.replace(b"\xff\xdb", b"\0\0junk\xff\xdb", 1),
    "a later JFIF": lambda jpeg: jpeg.replace(b"JFIF\0\1", b"JFIF\0\2"),
    "zeroed scan limits": lambda jpeg: jpeg.replace(b"\3\x11\0\x3f\0", b"\3\x11\0\0\0"),
    "half a profile": lambda jpeg: with_segment(jpeg, 0xE2, b"ICC_PROFILE\0\1\2" + bytes(200)),
    "broken EXIF": lambda jpeg: with_segment(jpeg, 0xE1, b"Exif\0\0II*\0\xff\xff\xff\x7f"),
}


@pytest.mark.parametrize("quirk", HARMLESS)
def test_harmless_jpeg_quirks_are_accepted(quirk):
    whole = save("whole.jpg")
    Path("in.jpg").write_bytes(HARMLESS[quirk](whole.read_bytes()))
    assert Path("in.jpg").read_bytes() != whole.read_bytes()
    assert run("--strip", "in.jpg", "out.png").message == ""
    assert_near(pillow_samples("out.png"), pillow_samples(whole))


def test_a_jpeg_that_gained_or_lost_data_is_refused():
    whole = save("whole.jpg", picture(320, 240)).read_bytes()
    middle = len(whole) // 2
    for damaged in [whole[:middle] + whole[middle + 900 :], whole[:middle] + whole[middle - 900 :]]:
        Path("in.jpg").write_bytes(damaged)
        refused("in.jpg", "out.png", status=1, saying="damaged")


def test_png_damage_matters_only_in_the_pixels():
    rows = noise(8, 8, 1)[..., 0]
    whole = raw_png(8, 8, 8, 0, rows)
    bad_text = png_chunk(b"tEXt", b"Title\0x")[:-1] + b"?"
    for harmless in [
        whole[:-12],
        whole + b"trailer",
        raw_png(8, 8, 8, 0, rows, bad_text),
        raw_png(8, 8, 8, 0, [*rows, rows[0]]),
    ]:
        Path("in.png").write_bytes(harmless)
        assert_near(filtered("in.png")[..., 0], rows)
    wrong_adler = whole[:33] + png_chunk(b"IDAT", whole[41:-17] + bytes([whole[-17] ^ 1])) + whole[-12:]
    for harmful in [whole[:60] + bytes([whole[60] ^ 1]) + whole[61:], raw_png(8, 8, 8, 0, rows[:7]), wrong_adler]:
        Path("in.png").write_bytes(harmful)
        refused("in.png", "out.png", status=1, saying="damaged")


def test_every_route_writes_the_same_bytes():
    save("in.jpg", picture(700, 500))
    for output in ["out.png", "out.jpg"]:
        run("--sharpen", 1, "in.jpg", output, backend="reference")
        expected = Path(output).read_bytes()
        for options in ["--threads 1", "--threads 5 --tile-rows 7", "--decode cpu"]:
            message = run("--sharpen", 1, "--stats", *options.split(), "in.jpg", output).message
            assert Path(output).read_bytes() == expected
            on_gpu = int(BACKEND == "gpu" and "decode" not in options)
            assert f"decoded        {on_gpu} on the GPU, {1 - on_gpu} on the CPU" in message
    refused("--decode", "gpu", "in.jpg", "new.png", status=2, saying="--decode gpu needs", backend="cpu")
