"""Preprocess has the bits of Pillow and NumPy, on any file and at any size."""

import itertools
import struct
from pathlib import Path

import gpufilter as gf
import numpy as np
import pytest
from PIL import Image, ImageOps
from routes import (
    MEAN,
    STD,
    as_tensor,
    assert_same_bits,
    centre_of,
    check_corpus,
    corpus,
    encoded,
    noise_files,
    opened,
    short_side_to,
)
from tool import filtered, noise, picture, png_chunk, raw_png, refused, run

pytestmark = pytest.mark.filterwarnings("ignore:Palette images", "ignore:.*--like reads 8 bits")
METHODS = ["nearest", "lanczos", "bilinear", "bicubic", "box"]  # in the order of Pillow's numbers


def test_the_corpus(device):
    def route(image):
        return as_tensor(centre_of(short_side_to(image.convert("RGB"), 256), 224, 224), MEAN, STD)

    check_corpus(gf.Preprocess(resize=256, crop=224, mean=MEAN, std=STD), route, device)


def test_the_corpus_upright(device):
    def route(image):
        return as_tensor(centre_of(ImageOps.exif_transpose(Image.open(image.filename)).convert("RGB"), 100, 75))

    check_corpus(gf.Preprocess(crop=(75, 100), orient=True), route, device)


def test_the_corpus_has_pillows_pages():
    several = {path: image.n_frames for path, image in corpus().items() if getattr(image, "n_frames", 1) > 1}
    # Pillow takes a gain map for a second picture.
    readable = {path: 1 if "gainmap" in path.name else n for path, n in several.items()}
    assert {path.suffix for path in readable} >= {".mpo", ".png", ".webp", ".gif", ".tiff"}
    assert {path: gf.probe(path).pages for path in readable} == readable


@pytest.mark.parametrize("method", METHODS)
def test_any_size(device, method):
    rng = np.random.default_rng(METHODS.index(method))
    # The thin ones reach each version's other order of passes.
    files = noise_files(*rng.integers(1, 130, (40, 2)).tolist(), (3, 700), (700, 3), (9, 2000), (1, 1), (37, 37))
    images, number = [opened(file) for file in files], METHODS.index(method)
    for side, crop in [(37, (32, 32)), (20, (11, 27)), (2, (5, 2))]:
        expected = [as_tensor(centre_of(short_side_to(image, side, number), *crop[::-1])) for image in images]
        assert_same_bits(gf.Preprocess(side, crop, method)(files, device=device), expected)
    expected = [as_tensor(image.resize((45, 21), number)) for image in images]
    assert_same_bits(gf.Preprocess((21, 45), method=method)(files, device=device), expected)


@pytest.mark.parametrize(
    ("size", "down_first"), [((40, 90), {13}), ((3, 400), {12, 13}), ((90, 40), set()), ((21, 10), set())]
)
def test_each_pillows_order_of_passes(size, down_first):
    (file,) = noise_files(size)
    image = opened(file)
    orders = [as_tensor(image.resize(first, 3).resize((20, 20), 3)) for first in [(20, size[1]), (size[0], 20)]]
    assert (orders[0] != orders[1]).any()
    for pillow in 11, 12, 13:
        assert_same_bits(
            gf.Preprocess((20, 20), method="bicubic", pillow=pillow)([file]), [orders[pillow in down_first]]
        )


def tiff_with(samples, photometric, extra=None, orientation=1):
    height, width, channels = samples.shape
    tags = {256: width, 257: height, 258: 8 * samples.itemsize, 262: photometric, 273: 8, 274: orientation}
    tags |= {277: channels, 279: samples.nbytes} | ({} if extra is None else {338: extra})
    entries = b"".join(struct.pack("<HHIHH", tag, 3, 1, value, 0) for tag, value in tags.items())
    header = struct.pack("<2sHI", b"II", 42, 8 + samples.nbytes)
    return header + samples.tobytes() + struct.pack("<H", len(tags)) + entries + bytes(4)


def odd_files():
    deep, shallow = noise(channels=4, depth=16), noise(channels=4)
    deep[::2] >>= 7  # on both sides of 255
    for colour_type, channels in [(0, 1), (2, 3), (4, 2), (6, 4)]:
        rows = [row.tobytes() for row in deep[..., :channels].astype(">u2")]
        yield f"16-bit PNG of type {colour_type}", raw_png(24, 16, 16, colour_type, rows)
        if channels % 2:
            yield (
                f"the same of type {colour_type}, with a key",
                raw_png(24, 16, 16, colour_type, rows, png_chunk(b"tRNS", b"\xff\xfe" * channels)),
            )
    for (magic, channels), top in itertools.product([("P5", 1), ("P6", 3)], [6, 100, 255, 1000, 65535]):
        samples = (deep[..., :channels] % np.uint32(top + 1)).astype(">u2" if top > 255 else "u1")
        yield f"{magic} up to {top}", f"{magic} 24 16 {top}\n".encode() + samples.tobytes()
    for samples in deep, shallow:
        bits = 8 * samples.itemsize
        yield f"{bits}-bit premultiplied TIFF", tiff_with(samples, 2, extra=1)
        yield f"{bits}-bit TIFF with alpha", tiff_with(samples, 2, extra=2)
        yield f"{bits}-bit CMYK TIFF", tiff_with(samples, 5)
        yield f"{bits}-bit gray TIFF", tiff_with(samples[..., :1], 1)
    yield "Lab TIFF", tiff_with(shallow[..., :3], 8)
    for orientation in range(2, 9):
        yield f"TIFF with orientation {orientation}", tiff_with(shallow[..., :3], 2, orientation=orientation)
    yield "CMYK JPEG", (ink := encoded(Image.frombytes("CMYK", (24, 16), shallow.tobytes()), "JPEG"))
    yield "CMYK JPEG that Adobe did not mark", ink.replace(b"Adobe", b"Other", 1)
    yield "BMP with a spare byte", encoded(shallow, "BMP")
    yield "WebP with alpha", encoded(shallow, "WEBP")
    yield "palette PNG with alpha", encoded(Image.fromarray(shallow).quantize(50))


@pytest.mark.parametrize(("name", "file"), [*odd_files()], ids=lambda value: value if isinstance(value, str) else "")
def test_files_that_pillow_reads_in_its_own_way(device, name, file):
    batch = gf.Preprocess()([file, file], device=device)
    assert not batch.errors
    assert_same_bits(batch, [as_tensor(opened(file).convert("RGB"))] * 2)
    image = opened(file).convert("RGBA")
    on_white = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    assert (gf.load(file, "--like transformers --flatten", channels=3, orient=False) == on_white).all()


@pytest.mark.parametrize("subsampling", ["4:2:0", "4:2:2", "4:4:4"])
@pytest.mark.parametrize("matrix", [6, 1, 9])
def test_avif_has_libyuvs_arithmetic(device, subsampling, matrix):
    if ".avif" not in Image.registered_extensions():
        pytest.skip("needs Pillow 11.3")
    for size, channels, extent in [((24, 16), 3, "full"), ((23, 17), 4, "full"), ((25, 15), 3, "limited")]:
        file = bytearray(encoded(noise(*size, channels), "AVIF", subsampling=subsampling, range=extent, speed=10))
        file[file.index(b"nclx") + 9] = matrix
        assert_same_bits(gf.Preprocess()([file], device=device), [as_tensor(opened(bytes(file)).convert("RGB"))])


def test_a_file_that_cannot_be_read_as_pillow_does_is_refused():
    inverted = tiff_with(noise(channels=1, depth=16), 0)
    errors = gf.Preprocess(crop=4)([inverted, encoded(picture().convert("YCbCr"), "TIFF")]).errors
    assert ["exactly as Pillow" in str(error) for error in errors.values()] == [True, True]


@pytest.mark.parametrize(
    "text", ['tiff:Orientation="6"/>', "><tiff:Orientation>3</tiff:Orientation></rdf:Description>"]
)
@pytest.mark.parametrize("in_exif", [None, 1, 2])
def test_an_orientation_in_xmp_counts_where_exif_has_none(text, in_exif):
    exif = Image.Exif()
    exif.update({274: in_exif} if in_exif else {271: "maker"})
    file = encoded(picture(), "WEBP", exif=exif, xmp=f"<x:xmpmeta><rdf:Description {text}</x:xmpmeta>".encode())
    expected = as_tensor(ImageOps.exif_transpose(opened(file)))
    assert (expected.tobytes() == as_tensor(opened(file)).tobytes()) == (in_exif == 1)
    assert_same_bits(gf.Preprocess(orient=True)([file]), [expected])


def test_boxes_and_flops(device):
    files = noise_files((90, 61), (33, 70), (40, 40), (24, 32))
    boxes, flops = [(5, 7, 60, 41), (32, 0, 1, 70), (0, 0, 40, 40), (0, 0, 24, 32)], [True, False, False, True]
    expected = []
    for file, (x, y, width, height), flop in zip(files, boxes, flops, strict=True):
        part = opened(file).crop((x, y, x + width, y + height)).resize((24, 32), Image.BICUBIC)
        expected.append(as_tensor(ImageOps.mirror(part) if flop else part))
    pre = gf.Preprocess(36, (32, 24), "bicubic")
    assert_same_bits(pre(files, boxes=boxes, flops=flops, device=device), expected)
    assert_same_bits(next(pre.stream([files], boxes=[np.array(boxes)], flops=[flops], device=device)), expected)
    assert_same_bits(pre(files, flops=[1] * 4, device=device), np.asarray(pre(files))[..., ::-1])


def test_types_and_layouts(device):
    ramp = encoded(np.arange(256 * 3).reshape(1, 3, 256).transpose(0, 2, 1).astype(np.uint8).repeat(3, axis=0))
    # The last two reach float16's subnormals and infinities.
    for mean, std in [(MEAN, STD), (0.5, 0.5), (0.3, 9000), (0.5, 3e-6)]:
        pre, exact = gf.Preprocess(mean=mean, std=std), as_tensor(opened(ramp), mean, std)[None]
        bits = exact.view(np.uint32)
        with np.errstate(over="ignore"):
            types = {"float32": exact, "float16": exact.astype(np.float16)}
        types["uint8"] = np.asarray(opened(ramp)).transpose(2, 0, 1)[None]
        types["bfloat16"] = ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype(np.uint16)
        for (dtype, expected), layout in itertools.product(types.items(), ["NCHW", "NHWC"]):
            batch = pre([ramp], device=device, dtype=dtype, layout=layout)
            assert batch.dtype == dtype and batch.device.startswith(device)
            assert_same_bits(batch._on_host(), expected if layout == "NCHW" else expected.transpose(0, 2, 3, 1), dtype)


def test_the_command_has_torchvisions_rules():
    exif = Image.Exif()
    exif[274] = 6
    picture(333, 211).convert("RGBA").save("in.png", exif=exif)
    chain = ["--like", "torchvision", "--resize", "64x64^,bilinear", "--crop", "57x57"]
    expected = centre_of(short_side_to(Image.open("in.png").convert("RGB"), 64), 57, 57)
    assert (filtered("in.png", *chain, "--no-orient") == expected).all()
    assert "alpha" in run(*chain, "in.png", "out.png").message and Path("out.png").exists()
    assert "alpha (--like drops it)" in run(*chain, "--in-place", "in.png", status=1).message
    refused("--like", "keras", "in.png", "new.png", status=2, saying="torchvision|transformers")
