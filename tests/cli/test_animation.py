"""Animations in every format that has them."""

import itertools
import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence
from tool import (
    SANITIZED,
    assert_near,
    filtered,
    info,
    noise,
    pages_of,
    picture,
    pillow_pages,
    refused,
    run,
    save,
    visible,
)

FORMATS = ["gif", "png", "webp", "avif", "jxl"]
DURATIONS = [30, 120, 120, 50, 1000]
COLOURS = [(200, 0, 0, 255), (0, 200, 0, 255), (0, 0, 200, 255), (9, 9, 9, 255)]


def frames():
    """A square moves over a transparent ground, and rests once."""
    made = np.zeros((5, 21, 33, 4), np.uint8)
    made[:, -3:] = COLOURS[3]
    for frame, (x, colour) in zip(made, [(1, 0), (8, 1), (8, 1), (21, 2), (0, 0)], strict=True):
        frame[3:11, x : x + 9] = COLOURS[colour]
    return made


def gif(width, height, *cels, loop=b""):
    """Each is a box, indices, a disposal and a transparent index. Its codes are never joined into longer ones."""
    data = b"GIF89a" + struct.pack("<HHBBB", width, height, 0x81, 0, 0) + bytes(np.array(COLOURS, "u1")[:, :3]) + loop
    for (box, indices, disposal, clear), duration in zip(cels, itertools.cycle(DURATIONS)):
        data += b"!\xf9\4" + struct.pack("<BHBx", disposal << 2 | (clear is not None), duration // 10, clear or 0)
        codes = b"".join(b"\2\x80" + bytes([index]) for index in np.broadcast_to(indices, box[:1:-1]).flat)
        data += b"," + struct.pack("<4HBB", *box, 0, 7) + codes + b"\1\x81\0"
    return data + b";"


def source(repeats=2):
    cels = [
        ((0, 0, 33, 21), (frame[..., None, :] == COLOURS).all(axis=3).argmax(axis=2) + 4 * (frame[..., 3] == 0), 2, 4)
        for frame in frames()
    ]
    loop = b"" if repeats is None else b"!\xff\x0bNETSCAPE2.0\3\1" + struct.pack("<Hx", repeats)
    Path("source.gif").write_bytes(gif(33, 21, *cels, loop=loop))
    return "source.gif"


def timing(path):
    """By way of APNG, whose count is that of the plays."""
    run("--pages", "all", path, "timing.png")
    image = Image.open("timing.png")
    return [frame.info["duration"] for frame in ImageSequence.Iterator(image)], image.info["loop"]


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize(("repeats", "plays"), [(2, 3), (0, 0), (None, 1)])
def test_frames_timing_and_plays_last_through_each_format(kind, repeats, plays):
    assert run("--pages", "all", "--lossless", source(repeats), f"a.{kind}").message == ""
    run("--flop", "--in-place", f"a.{kind}")
    assert info(f"a.{kind}")["pages"] == 5 and timing(f"a.{kind}") == (DURATIONS, plays)
    assert_near(visible(pages_of(f"a.{kind}")), frames()[:, :, ::-1])
    assert_near(visible(filtered(f"a.{kind}", "--pages", 4)), frames()[3, :, ::-1])
    if kind in FORMATS[:3]:
        assert_near(visible(pillow_pages(f"a.{kind}")), frames()[:, :, ::-1])


@pytest.mark.parametrize("kind", FORMATS)
def test_each_frame_is_filtered_as_it_is_shown(kind):
    chain = ["--flatten", "--resize", "200%,nearest", "--median", 1]
    run("--pages", "all", "--lossless", source(), f"a.{kind}")
    run(*chain, "--pages", "2-4", f"a.{kind}", f"b.{kind}")
    expected = [filtered(save("still.png", Image.fromarray(frame)), *chain) for frame in frames()[1:4]]
    assert_near(pages_of(f"b.{kind}", "--channels", "rgb"), expected)


@pytest.mark.parametrize("kind", FORMATS)
def test_the_same_bytes_with_any_number_of_threads(kind):
    pictures = [picture(300, 270, seed) for seed in range(2)]
    save("in.tif", pictures[0], save_all=True, append_images=pictures[1:])
    made = [
        run("--pages", "all", "--effort", 1, "--threads", threads, "--format", kind, "in.tif", "-").stdout
        for threads in (1, 3)
    ]
    assert made[0] == made[1]
    assert kind != "avif" or b"mvhd\1" + bytes(19) in made[0], "it holds the time"


@pytest.mark.parametrize("kind", FORMATS)
def test_a_cut_file_fails_whole_and_all_frames_count_towards_the_limit(kind):
    run("--pages", "all", source(0), f"a.{kind}")
    refused("--max-pixels", 5 * 33 * 21 - 1, f"a.{kind}", f"b.{kind}", status=1, saying="together")
    refused("--max-memory", "10K", f"a.{kind}", f"b.{kind}", status=1, saying="--max-memory")
    Path(f"a.{kind}").write_bytes(Path(f"a.{kind}").read_bytes()[:-25])
    refused(f"a.{kind}", f"b.{kind}", status=1, saying="damaged" if kind == "webp" else "truncated")


def test_a_gifs_disposals():
    cels = [
        ((0, 0, 4, 1), 0, 1, None),
        ((1, 0, 2, 1), 1, 3, None),
        ((0, 0, 2, 1), [2, 3], 2, 3),
        ((3, 0, 9, 9), 3, 0, None),
    ]
    Path("in.gif").write_bytes(gif(4, 1, *cels))
    expected = [[0, 0, 0, 0], [0, 1, 1, 0], [2, 0, 0, 0], [4, 4, 0, 3]]
    assert_near(np.array(pages_of("in.gif"))[:, 0], np.array([*COLOURS, (0, 0, 0, 0)])[expected])


@pytest.mark.parametrize(("disposal", "blend"), [*itertools.product(range(3), range(2))])
def test_an_apngs_disposals(disposal, blend):
    """By the format's rules, since Pillow 13 restores the wrong canvas."""
    drawn = frames()[[0, 1, 3, 4]]
    first, *rest = map(Image.fromarray, drawn)
    path = save("in.png", first, save_all=True, append_images=rest, disposal=disposal, blend=blend, duration=40)
    canvas, expected = np.zeros_like(drawn[0]), []
    for frame, control in zip(drawn, path.read_bytes().split(b"fcTL")[1:], strict=True):
        _, width, height, x, y = struct.unpack_from(">5I", control)
        box, shown = np.s_[y : y + height, x : x + width], canvas.copy()
        shown[box] = np.where(frame[box][..., 3:], frame[box], canvas[box]) if blend else frame[box]
        expected.append(shown)
        canvas[box] = [shown[box], 0, canvas[box]][disposal]
    assert_near(visible(pages_of("in.png")), visible(expected))


@pytest.mark.skipif(SANITIZED, reason="a sanitizer copies the list of frames for each one that is added")
def test_frames_past_the_limit_are_refused():
    Path("in.gif").write_bytes(
        gif(1, 1, *[((0, 0, 1, 1), 0, 0, None)] * 2)[:25] + b",\0\0\0\0\1\0\1\0\0\2\2\x44\1\0" * 100001
    )
    refused("in.gif", "out.png", status=1, saying="100000 frames")


def test_a_cut_gif_is_salvaged_and_one_that_lacks_only_its_last_byte_is_whole():
    data = Path(source()).read_bytes()
    Path("in.gif").write_bytes(data[:-1])
    assert_near(pages_of("in.gif"), frames())
    Path("in.gif").write_bytes(data[:-900])
    assert "what could be read" in run("--salvage", "in.gif", "out.gif").message
    assert_near(pages_of("out.gif")[:4], frames()[:4])


def test_frames_with_palettes_of_their_own_stay_exact():
    pictures = [Image.fromarray(noise(16, 16, seed=seed)).quantize(256) for seed in range(3)]
    run("--flop", "--in-place", save("in.gif", pictures[0], save_all=True, append_images=pictures[1:]))
    assert_near(pillow_pages("in.gif", "RGB"), [np.asarray(each.convert("RGB"))[:, ::-1] for each in pictures])
