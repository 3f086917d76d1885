"""Several outputs of one image, smaller files, lossless JPEG, and chosen metadata."""

import json
import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms, PngImagePlugin
from tool import BACKEND, assert_near, filtered, noise, picture, pillow_samples, refused, run, save, tree, with_segment

GPS, DETAILS, COPYRIGHT, TAKEN, MAKE = 0x8825, 0x8769, 0x8298, 0x9003, 0x10F
XMP = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    b'<rdf:Description xmlns:exif="http://ns.adobe.com/exif/1.0/" xmlns:dc="http://purl.org/dc/elements/1.1/" '
    b'xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/" '
    b'exif:GPSLatitude="SECRET" xmp:Rating="PRIVATE" xmp:CreateDate="WHEN"><photoshop:City>SECRET</photoshop:City>'
    b"<dc:rights><rdf:Alt><rdf:li>MINE</rdf:li></rdf:Alt></dc:rights></rdf:Description></rdf:RDF></x:xmpmeta>"
)


def tagged_photo(path, orientation=1, size=(64, 48), **how):
    """Each store has a position, a copyright, a date and something else."""
    exif = Image.Exif()
    exif.update({0x112: orientation, MAKE: "PRIVATE", COPYRIGHT: "MINE"})
    exif[GPS], exif[DETAILS] = {18: "SECRET", 1: "N"}, {TAKEN: "WHEN", 0xA431: "PRIVATE"}
    data = save(path, picture(*size), exif=exif, **how).read_bytes()
    sets = [(90, b"SECRET"), (116, b"MINE"), (55, b"WHEN"), (25, b"PRIVATE")]
    iptc = b"".join(struct.pack(">BBBH", 0x1C, 2, number, len(text)) + text for number, text in sets)
    data = with_segment(data, 0xED, b"Photoshop 3.0\0" + b"8BIM\4\4\0\0" + struct.pack(">I", len(iptc)) + iptc + b"\0")
    Path(path).write_bytes(with_segment(data, 0xE1, b"http://ns.adobe.com/xap/1.0/\0" + XMP))
    return Path(path)


def counts(path):
    return [Path(path).read_bytes().count(word) for word in [b"SECRET", b"PRIVATE", b"MINE", b"WHEN"]]


def test_each_output_is_what_its_own_command_writes():
    save("in/a.jpg", picture(120, 90))
    steps = ["--gray", "--equalize", "--sizes", "40,500>,20x10!,box", "--sharpen", 1]
    done = run(*steps, "--format", "jpeg,png", "--json", "--stats", "in", "out")
    lines = {line["output"]: line for line in map(json.loads, done.stdout.splitlines())}
    assert len(lines) == len(tree("out")) == 6
    for geometry, name, width in [("40x", "40", 40), ("500x>", "500", 120), ("20x10!,box", "20x10", 20)]:
        for extension in ["jpg", "png"]:
            run("--gray", "--equalize", "--resize", geometry, "--sharpen", 1, "in/a.jpg", f"alone.{extension}")
            line, alone = lines[f"out/a-{name}.{extension}"], Path(f"alone.{extension}").read_bytes()
            assert Path(line["output"]).read_bytes() == alone
            assert (line["size"], line["width"], line["bytes"]) == (name, width, len(alone))


def test_the_outputs_share_one_decoding_and_the_steps_before_the_fork():
    def spans(stage, *arguments):
        run(*arguments, "--trace", "trace.json", save("in.bmp"), "out/", backend="reference")
        return Path("trace.json").read_text().count(f'"{stage}"')

    assert spans("decode", "--sizes", "10,20,30", "--format", "jpeg,png") == spans("decode", "--resize", 10) > 0
    assert spans("decode", "--trim", 1, "--sizes", "10,20,30") == spans("decode", "--trim", 1, "--resize", 10)
    assert spans("reference", "--equalize", "--sharpen", 1, "--sizes", "10,20,30") == 4 + 3 * 2


def test_existing_and_failing_outputs_go_one_by_one():
    save("a.png")
    Path("out/20").mkdir(parents=True)
    Path("out/20/a.png").write_text("done")
    steps = ["--sizes", "10,20,30,9000", "--max-pixels", "1M", "--name", "{size}/{stem}.{ext}"]
    assert "2 written" in run(*steps, "--skip-existing", "a.png", "out", status=1).message
    assert sorted(tree("out")) == ["10/a.png", "20/a.png", "30/a.png"] and tree("out")["20/a.png"] == b"done"


@pytest.mark.parametrize(
    "arguments, saying",
    [
        ("--sizes 10,20 --name {stem}.{ext} a.png out", "{size}"),
        ("--format png,jpeg --name {stem}.x a.png out", "{ext}"),
        ("--sizes 10,10> a.png out", "same digits"),
        ("--name {size}.png a.png out", "needs --sizes"),
        ("--sizes 10 --name ../{size}.png a.png out", "inside the output folder"),
        ("--sizes 10,20 a.png out.png", "a folder"),
        ("--sizes 10, a.png out", "for example"),
        ("--sizes 10 --sizes 20 a.png out", "only one"),
        ("--format png,jpeg --in-place a.png", "other outputs"),
        ("--format png,PNG a.png out", "twice"),
        ("--keep icc a.png out.png", "--strip"),
        ("--strip --keep icc,gps a.png out.png", "icc|copyright|date"),
    ],
)
def test_a_bad_plan_writes_nothing(arguments, saying):
    save("a.png")
    refused(*arguments.split(), status=2, saying=saying)


@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_smaller_jpeg_has_libjpegs_scans(mode):
    image = picture(203, 117).convert(mode)
    save("in.png", image)
    for flags, how in [(["--compression", "best"], {"optimize": True}), (["--progressive"], {"progressive": True})]:
        done = run(*flags, "--stats", "in.png", "out.jpg")
        assert Path("out.jpg").read_bytes() == save("theirs.jpg", image, quality=90, **how).read_bytes()
        assert BACKEND != "gpu" or "optimize" not in how or "encoded        1 on the GPU" in done.message


@pytest.mark.parametrize("extension", ["jpg", "webp", "avif", "jxl"])
def test_the_highest_quality_that_fits(extension):
    def at(quality):
        return run("--quality", quality, "--format", extension, "in.png", "-").stdout

    save("in.png", picture(96, 64))
    limit = len(at(60))
    made = run("--max-bytes", limit, "--format", extension, "in.png", "-").stdout
    quality = max(quality for quality in range(58, 64) if at(quality) == made)
    assert len(made) <= limit < len(at(quality + 1))
    assert run("--max-bytes", "1M", "--quality", 40, "--format", extension, "in.png", "-").stdout == at(40)
    refused("--max-bytes", 40, "in.png", f"out.{extension}", status=1, saying="even at quality 1")


def test_a_limit_holds_without_a_quality_and_spares_a_small_original():
    refused("--max-bytes", "1K", save("in.png"), "out.png", status=1, saying="over --max-bytes 1000")
    assert "1 unchanged" in run("--max-bytes", "100K", "--in-place", save("in.jpg")).message


@pytest.mark.parametrize("count", [256, 2, 5])
def test_few_colours_stay_exact(count):
    image = noise(count, 1, 4)[0][noise(40, 30, 1)[..., 0].astype(int) % count]
    run("--colors", count, save("in.png", Image.fromarray(image)), "out.png")
    assert Image.open("out.png").mode == "P"
    assert_near(filtered("out.png"), image)


def test_many_colours_keep_opaque_and_clear():
    image = np.dstack([np.asarray(picture(90, 60)), np.tile(np.linspace(-200, 500, 90).clip(0, 255), (60, 1))]).astype(
        np.uint8
    )
    run("--colors", 200, save("in.png", Image.fromarray(image)), "out.png")
    made = filtered("out.png")
    assert len(np.unique(made.reshape(-1, 4), axis=0)) <= 200
    assert all(((made[..., 3] == level) == (image[..., 3] == level)).all() for level in [0, 255])
    assert np.abs(made[..., :3] / 255 * made[..., 3:] - image[..., :3] / 255 * image[..., 3:]).mean() < 6
    run("--colors", 8, "in.png", "out.gif")
    assert len(Image.open("out.gif").getcolors()) <= 8
    assert "PNG and GIF" in run("--colors", 8, "--flatten", "in.png", "out.jpg").message


@pytest.mark.parametrize("how", [{}, {"progressive": True}, {"subsampling": 1}, {"subsampling": 0}])
def test_lossless_turns_come_back_to_the_same_pixels(how):
    source = save("in.jpg", **how)
    for there, back in [
        ("--rotate 90", "--rotate 270"),
        ("--flop", "--flop"),
        ("--rotate 90 --flip", "--flip --rotate 270"),
    ]:
        assert not run("--lossless", *there.split(), source, "there.jpg").message
        assert_near(filtered("there.jpg"), filtered(source, *there.split()), 4)
        run("--lossless", *back.split(), "--in-place", "there.jpg")
        assert_near(filtered("there.jpg"), filtered(source))
        assert ("progressive" in Image.open("there.jpg").info) == ("progressive" in how)


@pytest.mark.parametrize(
    "step, saying",
    [
        ("--flop", "whole blocks"),
        ("--blur 1", "only turns"),
        ("--crop 8x8", "only turns"),
        ("--quality 80", "recompress"),
    ],
)
def test_what_cannot_be_lossless_warns_or_is_refused(step, saying):
    source = save("in.jpg", picture(60, 48))
    assert saying in run("--lossless", *step.split(), source, "out.jpg").message
    refused("-q", "--lossless", *step.split(), "--in-place", source, status=1, saying=saying)


def test_a_damaged_jpeg_is_not_transcoded():
    Path("in.jpg").write_bytes(save("in.jpg").read_bytes()[:-300])
    refused("-q", "--lossless", "--flop", "--in-place", "in.jpg", status=1, saying="truncated")


@pytest.mark.parametrize("size, left_as", [((64, 48), 1), ((64, 50), 6)])
def test_an_original_loses_only_its_position(size, left_as):
    source = tagged_photo("in.jpg", 6, size)
    before = filtered(source)
    assert counts(source) == [4, 4, 3, 3]
    run("--strip-gps", "--in-place", source)
    exif = Image.open(source).getexif()
    assert counts(source) == [0, 4, 3, 3] and GPS not in exif and exif[0x112] == left_as
    assert_near(filtered(source), before, 0 if left_as == 6 else 4)
    assert "1 unchanged" in run("--strip-gps", "--in-place", source).message


@pytest.mark.parametrize("extension", ["jpg", "tif", "webp", "avif"])
def test_strip_spares_what_it_is_told(extension):
    source, stores = tagged_photo("in.jpg"), 3 if extension in ("jpg", "tif") else 2
    for flags, expected in [
        ("--strip --keep copyright", [0, 0, stores, 0]),
        ("--strip --keep date", [0, 0, 0, stores]),
        ("--strip --keep icc", [0, 0, 0, 0]),
        ("--strip-gps", [0, stores + 1, stores, stores]),
    ]:
        run(*flags.split(), source, f"out.{extension}")
        assert counts(f"out.{extension}") == expected, flags


def test_only_a_position_leaves_the_xmp():
    others = b'xmlns:q="urn:q" q:State="PRIVATE" q:ExposureLatitude="PRIVATE" q:ClippingPS="PRIVATE" '
    others += b'q:AbsoluteAltitude="SECRET" '
    packet = XMP.replace(b"exif:GPSLatitude", others + b"exif:GPSLatitude")
    Path("in.jpg").write_bytes(
        with_segment(save("in.jpg").read_bytes(), 0xE1, b"http://ns.adobe.com/xap/1.0/\0" + packet)
    )
    run("--strip-gps", "in.jpg", "out.jpg")
    assert counts("out.jpg") == [0, 4, 1, 1]


def test_an_edit_never_recompresses_an_original_unasked():
    source = tagged_photo("in.jpg", 6, (64, 50))
    run("--no-orient", source, "in.webp")
    refused("-q", "--strip-gps", "--in-place", "in.webp", status=1, saying="recompressing")
    refused("-q", "--strip", "--keep", "date", "--in-place", source, status=1, saying="whole blocks")
    before = filtered(source)
    assert "verified" not in run("--strip-gps", "--max-bytes", "1M", "--verify", "-v", "--in-place", source).message
    assert_near(filtered(source), before)
    assert "1 unchanged" in run("--dpi", 300, "--in-place", save("in.gif")).message


def test_png_text_is_chosen_too():
    texts = PngImagePlugin.PngInfo()
    for keyword, text in [
        ("exif:GPSLatitude", "SECRET"),
        ("photoshop:City", "SECRET"),
        ("Comment", "PRIVATE"),
        ("Copyright", "MINE"),
    ]:
        texts.add_text(keyword, text)
    run("--strip-gps", save("in.png", pnginfo=texts), "a.png")
    run("--strip", "--keep", "copyright", "in.png", "b.png")
    assert (counts("a.png"), counts("b.png")) == ([0, 1, 1, 0], [0, 0, 1, 0])


def test_a_kept_profile_is_not_converted():
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    red, blue = profile.index(b"rXYZ"), profile.index(b"bXYZ")
    profile[red], profile[blue] = profile[blue], profile[red]
    source = tagged_photo("in.jpg", icc_profile=bytes(profile))
    assert "--keep icc" in run("--strip", "--lossless", source, "out.jpg").message
    assert not run("--strip", "--keep", "icc", "--lossless", source, "out.jpg").message
    assert Image.open("out.jpg").info["icc_profile"] == profile and counts("out.jpg") == [0] * 4
    assert_near(pillow_samples("out.jpg"), pillow_samples(source))


@pytest.mark.parametrize("extension", ["jpg", "png", "tif", "bmp", "webp"])
def test_the_resolution_is_set(extension):
    for source, flags in [(tagged_photo("a.jpg", dpi=(72, 72)), []), (save("b.png"), ["--strip"])]:
        run("--dpi", 300, *flags, source, f"out.{extension}")
        made = Image.open(f"out.{extension}")
        exif = made.getexif()
        assert extension == "webp" or made.info["dpi"] == pytest.approx((300, 300), abs=0.02)
        assert not (exif or extension == "webp") or (exif[0x11A], exif[0x11B], exif[0x128]) == (300, 300, 2)
        assert flags or extension == "bmp" or exif[MAKE] == "PRIVATE"
