"""Every part of a TIFF is carried, outdated or lost."""

import struct
from pathlib import Path

import numpy as np
import pytest
from handmade import (
    ASCII,
    BYTE,
    DOUBLE,
    LONG,
    LONG8,
    RATIONAL,
    SHORT,
    UNDEFINED,
    Tiff,
    assert_loses,
    flopped_in_place,
    tiff,
    written,
)
from PIL import Image
from tool import assert_near, noise, pillow_samples, run, save, with_segment

RGB = noise()
IPTC = b"\x1c\2\0\0\2\0\4\x1c\2\x74\0\x0a(c) Agency"
REDUCED = {254: (LONG, [1])}


def text(value):
    return ASCII, value.encode() + b"\0"


def described(description):
    return tiff(RGB, 2, {270: text(description)})


def with_second_image(tags, below=False, samples=RGB[:4, :4]):
    file = Tiff()
    first = file.image(RGB, 2, {330: (LONG, [0xABCDEF])} if below else {}, following=0 if below else 0xABCDEF)
    second = file.image(samples, 2, tags)
    return file.finish(first).replace(file.pack("I", 0xABCDEF), file.pack("I", second))


def with_exif(details, samples=RGB, **how):
    file = Tiff(**how)
    file.add(samples.tobytes())
    return file.finish(file.image(samples, 2, {34665: (LONG8 if how.get("big") else LONG, [file.directory(details)])}))


LOSSES = {
    "a spare channel": (tiff(noise(channels=4), 2, {338: (SHORT, [0])}), "extra bands"),
    "a second alpha": (tiff(noise(channels=3), 1, {338: (SHORT, [2, 2])}), "extra bands"),
    "a spot colour": (tiff(noise(channels=5), 5, {338: (SHORT, [0])}), "extra bands"),
    "a volume": (tiff(RGB, 2, {32997: (LONG, [2])}, [RGB.tobytes() * 2]), "pages"),
    "an ImageJ stack": (described("ImageJ=1.53\nimages=2\n") + RGB.tobytes(), "pages"),
    "a tifffile stack": (described('{"shape": [2, 16, 24, 3], "truncated": true}') + RGB.tobytes(), "pages"),
    "a page below": (with_second_image({}, below=True), "pages"),
    "GeoTIFF": (tiff(RGB, 2, {33550: (DOUBLE, [30, 30, 0])}), "georeferencing"),
    "GDAL": (tiff(RGB, 2, {42113: text("-9999")}), "georeferencing"),
    "layers": (tiff(RGB, 2, {37724: (UNDEFINED, b"Adobe Photoshop Document Data Block\0")}), "layers"),
    "a private tag": (tiff(RGB, 2, {65000: text("stage 4")}), "tag 65000"),
    "a missing value": (tiff(RGB, 2, {315: (ASCII, b"x" * 77)}).replace(b"\2\0M\0\0\0", b"\2\0M\0\0\1"), "tag 315"),
    "a distant maker note": (with_exif({37500: (UNDEFINED, b"maker's own")}, noise(150, 150)), "maker note"),
    "a trailer": (tiff(RGB) + b"a note", "trailing data"),
    "OME": (described('<?xml version="1.0"?><OME><Pixels SizeX="24"/></OME>'), "OME-XML"),
    "calibration": (described("ImageJ=1.53\nunit=micron\n"), "ImageJ's calibration"),
    "more than a shape": (described('{"sample": 7, "shape": [16, 24, 3]}'), "gives the shape"),
}


@pytest.mark.parametrize("kind", LOSSES)
def test_what_cannot_be_carried_is_lost(kind):
    assert_loses(*LOSSES[kind])
    assert 270 not in Image.open("copy").tag_v2


OUTDATED = {
    "a thumbnail": with_second_image(REDUCED),
    "a thumbnail below": with_second_image(REDUCED, below=True),
    "a shape": described('{"shape": [16, 24, 3]}'),
    "ImageJ's layout": described("ImageJ=1.11a\nimages=1\nhyperstack=true\n"),
    "padding": tiff(RGB, 2, {59932: (UNDEFINED, bytes(99)), 281: (SHORT, [255] * 3)}) + bytes(9),
}


@pytest.mark.parametrize("kind", OUTDATED)
def test_what_is_outdated_goes_without_a_word(kind):
    flopped_in_place(OUTDATED[kind])
    image = Image.open("in")
    assert image.n_frames == 1 and not {270, 281, 330, 59932} & set(image.tag_v2)
    assert_near(pillow_samples(image), RGB[:, ::-1])


@pytest.mark.parametrize("how", [{}, {"order": ">"}, {"big": True}], ids=str)
def test_descriptive_tags_are_carried_exactly(how):
    tags = {
        **{tag: text(f"tag {tag}") for tag in [269, 270, 285, 315, 316]},
        **{tag: (RATIONAL, [11811, 100]) for tag in [282, 283]},
        296: (SHORT, [3]),
        297: (SHORT, [0, 1]),
        318: (RATIONAL, [3127, 10000, 329, 1000]),
        18246: (SHORT, [4]),
        40091: (BYTE, "Title\0".encode("utf-16-le")),
    }
    before = dict(Image.open(written(tiff(RGB, 2, tags))).tag_v2)
    flopped_in_place(tiff(RGB, 2, {**tags, 270.5: text('{"shape": [16, 24, 3]}')}, **how))
    after = Image.open("in").tag_v2
    assert {tag: after[tag] for tag in tags} == {tag: before[tag] for tag in tags}
    flopped_in_place(with_exif({33434: (RATIONAL, [1, 250]), 34855: (SHORT, [400])}, **how))
    assert Image.open("in").getexif().get_ifd(34665) == {33434: 1 / 250, 34855: 400}


def resource(number, data):
    return b"8BIM" + struct.pack(">HHI", number, 0, len(data)) + data + bytes(len(data) % 2)


@pytest.mark.parametrize(
    "field",
    [(UNDEFINED, IPTC), (LONG, IPTC + bytes(2)), (LONG, np.frombuffer(IPTC + bytes(2), "<u4"))],
    ids=["bytes", "words", "swapped words"],
)
def test_iptc_and_photoshop_resources_are_carried(field):
    address = resource(0x40B, b"example.org")
    resources = resource(0x404, IPTC) + address + resource(0x40C, b"thumbnail")
    data = flopped_in_place(tiff(RGB, 2, {33723: field, 34377: (BYTE, resources)}, order=">"))
    assert IPTC in data and Image.open("in").tag_v2[34377] == address and b"thumbnail" not in data
    assert run("in", "out.jpg").message == ""
    assert Image.open("out.jpg").info["photoshop"][0x404].rstrip(b"\0") == IPTC


def test_the_writer_keeps_a_maker_note_in_place_and_copies_nothing_hidden():
    exif = Tiff(">")
    exif.add(b"left over")
    details = exif.directory({37500: (UNDEFINED, b"maker's own")})
    block = exif.finish(exif.directory({34665: (LONG, [details]), 65000: text("private")}))
    written(with_segment(save("plain.jpg").read_bytes(), 0xE1, b"Exif\0\0" + block), "in.jpg")
    assert "EXIF data (tag 65000)" in run("in.jpg", "out.tif").message
    for data in [Path("out.tif").read_bytes(), flopped_in_place(Path("out.tif").read_bytes())]:
        assert data.index(b"maker's own") == block.index(b"maker's own")
        assert b"left over" not in data and b"private" not in data
    assert Image.open("in").getexif().get_ifd(34665) == {37500: b"maker's own"}
