"""Files of several pages, --pages, --name and `gpufilter info`."""

import io
import json
import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps, ImageSequence
from tool import (
    assert_near,
    filtered,
    info,
    noise,
    pages_of,
    picture,
    pillow_pages,
    pillow_samples,
    refused,
    run,
    save,
    tree,
)

PAGES = [picture(40, 30), picture(17, 50).convert("L"), picture(33, 9).convert("1"), picture(20, 20).quantize(9)]


def book(name="in.tif", pages=PAGES, **how):
    return save(name, pages[0], save_all=True, append_images=pages[1:], **how)


def test_pages_keep_their_own_sizes_and_types_in_place():
    run("--flop", "--in-place", book(dpi=(204, 196)))
    for made, page in zip(ImageSequence.Iterator(Image.open("in.tif")), PAGES, strict=True):
        assert (made.mode, made.info["dpi"]) == (page.mode, (204, 196))
        assert_near(pillow_samples(made), pillow_samples(ImageOps.mirror(page)))


@pytest.mark.parametrize(("pages", "chosen"), [("all", [0, 1, 2, 3]), ("3", [2]), ("2-3", [1, 2]), ("3-99", [2, 3])])
def test_choosing_pages(pages, chosen):
    assert run("--pages", pages, "--channels", "rgb", book(), "out.tif").message == ""
    for made, index in zip(pillow_pages("out.tif", "RGB"), chosen, strict=True):
        assert_near(made, pillow_samples(PAGES[index].convert("RGB")))


def test_pages_that_cannot_be_had():
    book()
    assert "--pages all, N or A-B" in run("in.tif", "first.png").message
    refused("--pages", 5, "in.tif", "out.png", status=1, saying="only 4 pages")
    refused("--pages", "all", "in.tif", "out.jpg", status=1, saying="{page}")
    refused("--pages", "all", "in.tif", "out.png", status=1, saying=["page 2", "40x30"])
    run("--pages", "all", "--resize", "9x9!", "in.tif", "out.png")
    assert info("out.png")["pages"] == 4


def test_a_file_for_each_page():
    pages = [Image.fromarray(noise(5, 4, seed=seed)) for seed in range(70)]
    book("in/a/scan.v2.tif", pages)
    save("in/b.png")
    lines = run("--json", "--name", "{stem}/{page}.{ext}", "--format", "png", "in", "out").stdout.splitlines()
    assert sorted(tree("out")) == [f"a/scan.v2/{page:02}.png" for page in range(1, 71)] + ["b/1.png"]
    assert sorted(json.loads(line)["page"] for line in lines) == [1, *range(1, 71)]
    assert_near(
        [pillow_samples(f"out/a/scan.v2/{page:02}.png") for page in range(1, 71)], [np.array(page) for page in pages]
    )
    Path("out/a/scan.v2/07.png").unlink()
    again = run("--skip-existing", "--pages", "1-9", "--name", "{stem}/{page}.png", "in", "out")
    assert "1 written" in again.message and "9 already done" in again.message
    save("in/c.png")
    refused("--name", "{page}.png", "in/b.png", "in/c.png", "new", status=2, saying="{stem}")


def test_a_template_never_leads_out_or_over_an_input():
    save("in/...png", format="PNG")
    run("--name", "{stem}/x.png", "in/...png", "out")
    assert list(tree("out")) == ["_/x.png"]
    book("in/a.tif"), save("in/a-2.tif")
    refused("--name", "{stem}-{page}.{ext}", "in", "in", status=2, saying="another input")


def test_an_mpos_frames():
    book("in.mpo", [picture(40, 30), picture(24, 16, seed=3)])
    # Pillow's own give no kind for the second.
    data = Path("in.mpo").read_bytes()
    at = data.index(b"MPF\0") + 4 + 50 + 16
    Path("in.mpo").write_bytes(data[:at] + struct.pack("<I", 0x020002) + data[at + 4 :])
    assert info("in.mpo")["pages"] == 2
    assert_near(pages_of("in.mpo")[1], pillow_samples(io.BytesIO(data[data.rindex(b"\xff\xd8\xff") :])))
    assert run("--pages", 1, "in.mpo", "out.png").message == ""
    assert "pages" in run("--flop", "--in-place", "in.mpo", status=1).message


def test_damage_in_a_later_page_fails_the_whole_file():
    data = bytearray(book(compression="tiff_adobe_deflate", pages=[picture()] * 3).read_bytes())
    image = Image.open("in.tif")
    image.seek(2)
    start = image.tag_v2[273][0]
    data[start + 2 : start + 40] = b"\xff" * 38
    Path("in.tif").write_bytes(data)
    refused("--flop", "in.tif", "out.tif", status=1, saying="page 3")
    assert "page 3" in run("--flop", "--in-place", "in.tif", status=1).message and Path("in.tif").read_bytes() == data
    run("--salvage", "in.tif", "out.tif")
    assert_near(pillow_pages("out.tif", "RGB")[1], pillow_samples(picture()))


def test_the_limit_on_pixels_is_for_all_pages_together():
    book(pages=[picture(10, 10)] * 5)
    refused("--max-pixels", 499, "in.tif", "out.tif", status=1, saying=["together", "--max-pixels"])
    run("--max-pixels", 500, "in.tif", "out.tif")


@pytest.mark.parametrize("kind", ["f4", "i4"])
def test_samples_with_no_black_and_white_of_their_own(kind):
    save("in.tif", Image.fromarray(np.array([[-100, 0, 150, 400]], kind)))
    refused("in.tif", "out.png", status=1, saying="--range -100,400")
    assert filtered("in.tif", "--range", "0,300").ravel().tolist() == [0, 0, 32768, 65535]


def test_floats_from_0_to_1_become_16_bits():
    save("in.tif", Image.fromarray(np.array([[0, 0.25, 1]], "f4")))
    assert filtered("in.tif").ravel().tolist() == [0, 16384, 65535]
    assert "sample depth" in run("--flop", "--in-place", "in.tif", status=1).message


def test_info():
    exif = Image.Exif()
    exif[274] = 6
    book("in/a.tif"), save("in/b\n.jpg", exif=exif), Path("in/c.png").write_text("<html>")
    done = run("info", "in", status=1)
    assert done.stdout == b"in/a.tif: tiff, 40x30, 8-bit RGB, 4 pages\nin/b\\n.jpg: jpg, 48x64, 8-bit RGB\n"
    assert "in/c.png: not an image" in done.message
    lines = [json.loads(line) for line in run("info", "--json", "in", "gone", status=1).stdout.splitlines()]
    assert lines[1] == dict(input="in/b\n.jpg", format="jpg", width=48, height=64, channels=3, depth=8, pages=1)
    assert ["error" in line for line in lines] == [False, False, True, True]
    refused("info", status=2, saying="needs files")
    refused("info", "--gray", "in", status=2, saying="--gray")


def test_a_file_named_info_is_still_filtered_and_harms_nothing():
    save("info", format="PNG"), save("other.png", picture(9, 9))
    run("info", "new.png")
    run("--gray", "info", "gray.png")
    assert info("new.png")["width"] == 64 and info("gray.png")["channels"] == 1
    refused("info", "other.png", status=2, saying="./info")


def test_frames_share_one_profile():
    first, second = picture(), picture(seed=1)
    second.info["icc_profile"] = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    book(pages=[first, second])
    assert "colour description (a later page's" in run("--pages", "all", "in.tif", "out.png").message
    assert run("--pages", "all", "--strip", "in.tif", "out.png").message == ""
