"""A copy warns of each part that it loses, and an original is not replaced at that cost."""

import base64
import os
import struct
from pathlib import Path

import numpy as np
import pytest
from parts import (
    CAPTION,
    VIDEO,
    encoded,
    resource,
    samsung_notes,
    with_extension,
    with_pictures,
    with_resources,
    with_xmp,
    write,
)
from PIL import Image, JpegImagePlugin
from tool import (
    assert_near,
    filtered,
    noise,
    picture,
    pillow_samples,
    png_chunk,
    png_chunks,
    raw_png,
    run,
    save,
    with_segment,
    write_pam,
)

JPEG, SMALL = encoded(), encoded(image=picture(32, 24))
BASE64 = base64.b64encode(SMALL).decode()
MAKE_ALONE = b"II*\0" + struct.pack("<IHHHI4sI", 8, 1, 0x10F, 2, 4, b"kept", 0)


def maker_note(data):
    tags = Image.Exif()
    tags[0x8769] = {0x927C: data}
    return encoded(exif=tags.tobytes())


def png(before=b"", after=b""):
    return raw_png(2, 1, 8, 0, [[1, 2]], before, after)


def webp(chunk):
    data = encoded("WEBP", lossless=True) + chunk
    return b"RIFF" + struct.pack("<I", len(data) - 8) + data[8:]


# The name, the file, the part, and whether --strip consents.
LOSSES = [
    ("motion.jpg", lambda: with_xmp(JPEG, 'camera:MicroVideo="1"') + VIDEO, "motion video", True),
    ("progressive.jpg", lambda: encoded(progressive=True) + VIDEO, "motion video", True),
    ("hdr.jpg", lambda: with_pictures(with_xmp(JPEG, 'hdr:Version="1.0"'), 0, SMALL), "gain map", True),
    ("depth.jpg", lambda: with_pictures(JPEG, 0, SMALL), "attached image", True),
    ("stereo.jpg", lambda: with_pictures(JPEG, 0x020002, JPEG), "frames or pages", False),
    ("joined.jpg", lambda: JPEG + JPEG, "frames or pages", False),
    ("unlabelled.jpg", lambda: with_pictures(JPEG, 0, JPEG), "frames or pages", False),
    ("mislabelled.jpg", lambda: with_pictures(JPEG, 0x010001, JPEG), "frames or pages", False),
    ("unlisted.jpg", lambda: maker_note(b"Maker\0") + SMALL, "attached image", True),
    ("archive.jpg", lambda: JPEG + bytes(100) + b"PK\3\4", "trailing data", True),
    ("samsung.jpg", lambda: JPEG + samsung_notes(b"MotionPhoto_Data", VIDEO), "motion video", True),
    ("portrait.jpg", lambda: with_extension(JPEG, f'depth:Data="{BASE64}"'), "attached image", True),
    ("unknown.jpg", lambda: with_segment(JPEG, 0xE9, bytes(range(250)) * 2), "APP9", True),
    ("late.jpg", lambda: JPEG[:-2] + b"\xff\xfe\0\6late\xff\xd9", "after the pixels", True),
    ("broken.jpg", lambda: with_xmp(JPEG, "", "<dc:title>"), "XMP data", True),
    ("cmyk.jpg", lambda: encoded(image=picture().convert("CMYK")), "CMYK", True),
    ("private.png", lambda: png(png_chunk(b"mkBF", b"layers")), "mkBF", True),
    ("trailer.png", lambda: png() + b"more", "trailing data", True),
    ("private.webp", lambda: webp(b"C2PA\2\0\0\0ab"), "C2PA", True),
    ("trailer.webp", lambda: webp(b"") + b"more", "trailing data", True),
]


@pytest.mark.parametrize("name, make, part, strips", LOSSES, ids=[case[0] for case in LOSSES])
def test_a_part_that_cannot_be_carried(name, make, part, strips):
    original = write(name, make()).read_bytes()
    assert part in run("--flop", name, f"copy-{name}").message
    for flags in [[], ["--backend", "cpu"]] + [["--strip"]] * (not strips):
        refusal = run("--flop", "--in-place", *flags, name, status=1).message
        assert part in refusal and "--allow-loss" in refusal and Path(name).read_bytes() == original
    run("--flop", "--in-place", "--strip" if strips else "--allow-loss", name)
    assert_near(filtered(name), filtered(f"copy-{name}"), 40 * name.endswith("jpg"))


HARMLESS = {
    "padding": lambda: JPEG + bytes(700) + b"\xff",
    "a card's slack": lambda: (JPEG + bytes(8)).ljust(-(-(len(JPEG) + 8) // 512) * 512, b"\0") + b"old!" * 128,
    "a listed preview": lambda: with_pictures(JPEG, 0x010001, SMALL),
    "a maker's preview": lambda: (
        maker_note(struct.pack("<6sI", b"Maker", len(SMALL))) + bytes(range(32)) + b"\0" + SMALL[1:]
    ),
    "reserved room": lambda: with_segment(JPEG, 0xE5, bytes(9000)),
}


@pytest.mark.parametrize("kind", HARMLESS)
def test_what_is_outdated_or_padding_goes_silently(kind):
    write("in.jpg", HARMLESS[kind]())
    assert "warning" not in run("--flop", "--in-place", "in.jpg").message
    assert Path("in.jpg").read_bytes().count(b"\xd8\xff") == 1


def test_a_cameras_notes_are_carried():
    notes, kodak = samsung_notes(b"Image_UTC_Data", b"1700000000000"), b"Meta\0\0" + bytes(range(200)) * 2
    large = 'camera:hdrp_makernote="' + "QUJD" * 30000 + '"'
    jpeg = with_resources(with_segment(JPEG, 0xE3, kodak), resource(0x404, CAPTION), resource(0x40A, b"\1"))
    write("in.jpg", with_extension(jpeg, large) + notes)
    for _ in range(2):
        assert "warning" not in run("--flop", "--in-place", "in.jpg").message
    written = Path("in.jpg").read_bytes()
    assert written.endswith(b"\xff\xd9" + notes) and kodak in written and b"HasExtendedXMP" in written
    assert resource(0x404, CAPTION) + resource(0x40A, b"\1") in written
    run("in.jpg", "out.png")
    assert large.encode() in png_chunks("out.png")["iTXt"] and b"HasExtended" not in png_chunks("out.png")["iTXt"]


def test_a_clipping_path_turns_with_the_picture():
    def knot(y, x):
        return resource(2000, bytes(26) + struct.pack(">H6i", 1, *[round(y * 2**24), round(x * 2**24)] * 3))

    write("in.jpg", with_resources(JPEG, knot(0.25, 0.125)))
    assert "paths" in run("in.jpg", "out.png").message
    run("--rotate", 90, "--in-place", "in.jpg")
    assert knot(0.125, 0.75) in Path("in.jpg").read_bytes()


def test_iptc_goes_through_png_and_is_missed_in_webp():
    write("in.jpg", with_resources(JPEG, resource(0x404, CAPTION)))
    assert run("in.jpg", "between.png").message + run("between.png", "out.jpg").message == ""
    assert resource(0x404, CAPTION) in Path("out.jpg").read_bytes()
    assert "IPTC" in run("in.jpg", "out.webp").message


def test_alpha_and_depth_are_lost_silently_only_when_asked():
    write_pam("in.pam", noise(channels=4, depth=16))
    message = run("in.pam", "out.jpg").message
    assert "its alpha" in message and "its sample depth" in message
    assert run("--flatten", "--depth", 8, "in.pam", "out.jpg").message == ""


def test_a_replaced_file_keeps_its_real_format():
    samples = noise(channels=4)
    write("in.jpg", encoded("PNG", Image.fromarray(samples)))
    assert "its alpha" in run("--flop", "--format", "jpeg", "--in-place", "in.jpg", status=1).message
    run("--flop", "--in-place", "in.jpg")
    assert Image.open("in.jpg").format == "PNG"
    assert_near(pillow_samples("in.jpg"), samples[:, ::-1])


def test_lossless_webp_stays_so_unless_given_a_quality():
    save("in.webp", lossless=True)
    run("--flop", "in.webp", "copy.webp")
    run("--flop", "--quality", 80, "in.webp", "lossy.webp")
    run("--flop", "--in-place", "in.webp")
    for name in ["in.webp", "copy.webp"]:
        assert_near(pillow_samples(name), pillow_samples(picture())[:, ::-1])
    assert b"VP8 " in Path("lossy.webp").read_bytes()


def coding(path):
    image = Image.open(path)
    return image.quantization, JpegImagePlugin.get_sampling(image)


@pytest.mark.parametrize(
    "how",
    [
        {"quality": 98, "subsampling": 1},
        {"quality": 35, "subsampling": 0, "progressive": True},
        {"qtables": [[2] * 64, [3] * 64, [5] * 64], "subsampling": 2},
        {"image": picture().convert("L"), "quality": 50},
    ],
)
def test_a_replaced_jpeg_keeps_its_tables_and_sampling(how):
    original = coding(write("in.jpg", encoded(**how)))
    write("reference.jpg", encoded(**how))
    run("--flop", "--in-place", "reference.jpg", backend="reference")
    run("--flop", "--in-place", "in.jpg")
    assert coding("in.jpg") == original and Path("in.jpg").read_bytes() == Path("reference.jpg").read_bytes()
    run("--quality", 75, "--in-place", "in.jpg")
    assert coding("in.jpg")[0][0] == coding(write("75.jpg", encoded(quality=75)))[0][0]
    assert coding("in.jpg")[1] == original[1]


def test_salvaging_in_place_needs_consent():
    cut = write("in.jpg", JPEG[:-200]).read_bytes()
    assert "damaged data" in run("--salvage", "--in-place", "in.jpg", status=1).message
    assert Path("in.jpg").read_bytes() == cut
    run("--salvage", "--allow-loss", "--in-place", "in.jpg")
    run("in.jpg", "out.png")


@pytest.mark.parametrize(
    "chain", [[], ["--resize", "5000x5000>"], ["--flop", "--flop"], ["--brightness", 0], ["--lossless"]]
)
def test_a_file_that_would_not_change_is_not_touched(chain):
    before = write("in.jpg", JPEG + VIDEO).stat()
    assert "warning" not in run(*chain, "--in-place", "in.jpg").message
    after = os.stat("in.jpg")
    assert (after.st_ino, after.st_ctime_ns) == (before.st_ino, before.st_ctime_ns)


def test_keep_times():
    os.utime(save("in.png"), ns=(0, 1_234_567_890_000_000_000))
    run("--keep-times", "--flop", "in.png", "out.png")
    run("--keep-times", "--flop", "--in-place", "in.png")
    assert os.stat("in.png").st_mtime == os.stat("out.png").st_mtime == 1_234_567_890


def test_a_folders_default_access_list_does_not_reach_a_replacement():
    entries = [(1, 6, -1), (2, 4, 12345), (4, 4, -1), (0x10, 4, -1), (0x20, 0, -1)]  # user 12345 may read
    access = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    save("private.png").chmod(0o640)
    try:
        os.setxattr(save("shared.png"), "system.posix_acl_access", access)
        os.setxattr(".", "system.posix_acl_default", access)
    except OSError:
        pytest.skip("this file system has no access lists")
    run("--flop", "--in-place", ".")
    assert "system.posix_acl_access" not in os.listxattr("private.png")
    assert os.getxattr("shared.png", "system.posix_acl_access") == access


HIDING_PLACES = {
    "extended XMP": lambda: with_extension(JPEG, f'image:Data="{BASE64}" dc:format="kept"'),
    "any XMP property": lambda: with_xmp(JPEG, 'dc:format="kept"', f"<dc:source>{BASE64}</dc:source>"),
    "a maker's note": lambda: maker_note(b"kept\0" + SMALL + b"rest"),
    "a maker's note, disguised": lambda: maker_note(b"kept\0\2" + SMALL[1:]),
    "Photoshop's thumbnail": lambda: with_resources(JPEG, resource(0x40C, bytes(28) + SMALL), resource(0x40B, b"kept")),
    "a plug-in's resource": lambda: with_resources(JPEG, resource(4000, SMALL), resource(0x40B, b"kept")),
    "IPTC's preview": lambda: with_resources(
        JPEG, resource(0x404, b"\x1c\2\x78\0\4kept\x1c\2\xca" + struct.pack(">H", len(SMALL)) + SMALL)
    ),
    "EXIF that nothing points to": lambda: with_segment(JPEG, 0xE1, b"Exif\0\0" + MAKE_ALONE + SMALL[-100:]),
    "a data URL": lambda: with_xmp(JPEG, f'dc:format="kept" dc:source="data:image/avif;base64,{BASE64[-100:]}"'),
    "a comment": lambda: with_segment(with_segment(JPEG, 0xFE, SMALL), 0xFE, b"kept"),
    "a PNG's text": lambda: png(png_chunk(b"tEXt", b"a\0" + BASE64.encode()) + png_chunk(b"tEXt", b"b\0kept")),
}


@pytest.mark.parametrize("place", HIDING_PLACES)
def test_no_copy_of_the_old_picture_stays_hidden(place):
    written = run("--blur", 20, write("in", HIDING_PLACES[place]()), "-").stdout
    assert SMALL[-100:-2] not in written and BASE64[-100:].encode() not in written
    assert b"kept" in written and b"HasExtendedXMP" not in written


def test_a_pngs_hints_follow_its_palette_into_rgb():
    palette = png_chunk(b"sBIT", b"\5\6\5") + png_chunk(b"PLTE", bytes(range(6))) + png_chunk(b"bKGD", b"\1")
    write("in.png", raw_png(2, 1, 8, 3, [[0, 1]], palette))
    run("--flop", "--in-place", "in.png")
    assert png_chunks("in.png")["bKGD"] == b"\1"
    run("--flop", "--channels", "rgb", "--in-place", "in.png")
    assert png_chunks("in.png")["bKGD"] == b"\0\3\0\4\0\5" and png_chunks("in.png")["sBIT"] == b"\5\6\5"
    run("--gray", "--in-place", "in.png")
    assert set(png_chunks("in.png")) == {"IHDR", "IDAT", "IEND"}


def test_a_colour_key_before_a_suggested_palette_leaves_no_row_unwritten():
    chunks = png_chunk(b"tRNS", struct.pack(">3H", 1, 2, 3)) + png_chunk(b"PLTE", bytes(6))
    samples = noise(40, 3)
    result = filtered(write("in.png", raw_png(40, 3, 8, 2, samples.reshape(3, -1), chunks)))
    assert_near(result[..., :3], samples)
    assert np.all(result[..., 3:] == 255)


def test_undoing_the_orientation_is_a_change():
    tags = Image.Exif()
    tags[0x112] = 6
    run("--rotate", 270, "--in-place", write("in.jpg", encoded(exif=tags.tobytes())))
    assert filtered("in.jpg").shape == (48, 64, 3)
