"""A JPEG's HDR gain map follows its picture."""

import io
import re
import struct
from pathlib import Path

import numpy as np
import pytest
from parts import VIDEO, XMP_PREFIX, encoded, packet
from PIL import Image
from tool import assert_near, filtered, picture, pillow_samples, run, with_segment

ISO = b"urn:iso:std:iso:ts:21496:-1\0"
GOOGLE = "http://ns.google.com/photos/1.0/container/"
PICTURE = picture(160, 96)
NOTES = {
    "Google": (0xE1, XMP_PREFIX + packet('hdr:Version="1.0" hdr:GainMapMax="2.5"')),
    "Apple": (0xE1, XMP_PREFIX + packet('dc:type="urn:com:apple:photo:2020:aux:hdrgainmap"')),
    "ISO": (0xE2, ISO + bytes(range(40))),
}


def directory(**lengths):
    items = "".join(
        f'<rdf:li><c:Item i:Semantic="{role}" i:Length="{size}"/></rdf:li>' for role, size in lengths.items()
    )
    return f'<c:Directory xmlns:c="{GOOGLE}" xmlns:i="{GOOGLE}item/"><rdf:Seq>{items}</rdf:Seq></c:Directory>'


def hdr_photo(kind="Google", orientation=1, video=b""):
    """Its map is its gray, at a quarter of the size."""
    gain = with_segment(encoded(image=PICTURE.convert("L").reduce(4), quality=98), *NOTES[kind])
    exif = Image.Exif()
    exif[274] = orientation
    photo = encoded(image=PICTURE, exif=exif, quality=95)
    if kind == "Apple":
        photo = with_segment(photo[:2] + photo[20:], 0xE0, photo[6:20] + b"AMPF")
    elif kind == "ISO":
        photo = with_segment(photo, 0xE2, ISO + bytes(4))
    else:
        listed = directory(Primary=0, GainMap=len(gain), **({"MotionPhoto": len(video)} if video else {}))
        photo = with_segment(photo, 0xE1, XMP_PREFIX + packet('hdr:Version="1.0"', listed))
    size = len(photo) + 66
    index = struct.pack("<4s2sHIHHHIII", b"MPF", b"II", 42, 8, 1, 0xB002, 7, 32, 26, 0)
    index += struct.pack("<8I", 0x030000, size, 0, 0, 0, len(gain), size - 10, 0)
    Path("in.jpg").write_bytes(with_segment(photo, 0xE2, index) + gain + video)
    return "in.jpg"


def map_of(path):
    data = Path(path).read_bytes()
    index = data.index(b"MPF\0") + 4
    first, _, _, _, size, offset = struct.unpack_from(">6I", data, index + 54)
    assert first == index + offset and first + size == len(data)
    return data[first:]


@pytest.mark.parametrize(
    ("orientation", "chain", "size"),
    [
        (1, "--flop", (40, 24)),
        (1, "--rotate 90", (24, 40)),
        (1, "--rotate 270 --flip", (24, 40)),
        (6, "--resize 50%", (12, 20)),
        (7, "--crop 40x80+8+60", (10, 20)),
        (3, "--crop 101x63+37+2 --rotate 90 --resize 200%", (32, 51)),
        (8, "--no-orient --flip", (40, 24)),
    ],
)
def test_the_map_lies_on_the_picture(orientation, chain, size):
    assert run(*chain.split(), hdr_photo(orientation=orientation), "out.jpg").message == ""
    gain = Image.open(io.BytesIO(map_of("out.jpg")))
    expected = Image.fromarray(filtered("in.jpg", *chain.split(), "--gray")[..., 0]).resize(size, Image.BOX)
    assert gain.size == size and np.abs(np.asarray(gain, float) - np.asarray(expected)).mean() < 4
    assert_near(pillow_samples("out.jpg").shape, filtered("in.jpg", *chain.split()).shape)


@pytest.mark.parametrize("kind", NOTES)
def test_it_stays_hdr_in_place_again_and_again(kind):
    hdr_photo(kind)
    for _ in range(2):
        run("--resize", "50%", "--in-place", "in.jpg")
    data, gain = Path("in.jpg").read_bytes(), map_of("in.jpg")
    assert NOTES[kind][1] in gain and Image.open(io.BytesIO(gain)).size == (10, 6)
    assert {"Google": b'hdr:Version="1.0"', "Apple": b"AMPF", "ISO": ISO}[kind] in data[: -len(gain)]
    assert kind != "Google" or re.findall(rb'Length="(\d+)"', data) == [b"0", b"%d" % len(gain)]


@pytest.mark.parametrize("kind", NOTES)
def test_where_it_cannot_follow_it_is_lost_with_its_marks(kind):
    assert "gain map" in run("--gamma", 2, hdr_photo(kind), "out.jpg").message
    assert not re.search(rb"MPF|hdr:Version|iso:ts|Directory", Path("out.jpg").read_bytes())
    assert "gain map" in run("in.jpg", "out.png").message
    assert "gain map" in run("--blur", 1, "--in-place", "in.jpg", status=1).message
    assert run("--strip", "in.jpg", "out.jpg").message == "" and b"MPF" not in Path("out.jpg").read_bytes()


def test_a_motion_photo_keeps_its_map_and_lists_no_video():
    assert run("--flop", hdr_photo(video=VIDEO), "out.jpg").message.endswith("loses its motion video\n")
    assert map_of("out.jpg") and b"MotionPhoto" not in Path("out.jpg").read_bytes()


def test_a_damaged_map_is_lost_and_the_picture_is_not():
    data = Path(hdr_photo()).read_bytes()
    Path("in.jpg").write_bytes(data[:-200] + b"\xff\xd9" + bytes(198))
    assert "gain map (unreadable)" in run("--flop", "in.jpg", "out.jpg").message
