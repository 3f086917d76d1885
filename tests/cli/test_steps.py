"""Pads, crops, turns, overlays, trimming, deskewing, linear light and colour tables, against their definitions."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from tool import assert_near, filtered, noise, picture, pillow_pages, pillow_samples, refused, run, save, write_pam

PLACES = {"northwest": (0, 0), "north": (1, 0), "center": (1, 1), "east": (2, 1), "SouthEast": (2, 2)}


@pytest.mark.parametrize("gravity", PLACES)
def test_gravity_places_pads_crops_and_overlays(gravity):
    image, (x, y) = noise(24, 16), PLACES[gravity]
    source, dot = write_pam("in.pam", image), write_pam("dot.pam", noise(4, 2, seed=1))
    canvas = np.full((20, 30, 3), (255, 0, 0))
    canvas[2 * y : 2 * y + 16, 3 * x : 3 * x + 24] = image
    assert_near(filtered(source, "--gravity", gravity, "--background", "red", "--pad", "30x20"), canvas)
    assert_near(filtered(source, "--gravity", gravity, "--crop", "1:1"), image[:, 4 * x : 4 * x + 16])
    image[1 + 6 * y : 3 + 6 * y, 1 + 9 * x : 5 + 9 * x] = noise(4, 2, seed=1)
    assert_near(filtered(source, "--gravity", gravity, "--margin", 1, "--overlay", f"@{dot}"), image)


def test_a_setting_holds_only_for_later_steps():
    image = noise(24, 16)
    assert_near(
        filtered(write_pam("in.pam", image), "--crop", "8x16", "--gravity", "west", "--crop", "2x16"), image[:, 8:10]
    )


def test_a_setting_that_comes_too_late_is_pointed_out():
    assert "--gravity holds for" in run("--crop", "1:1", "--gravity", "west", save("in.png"), "out.png").message
    refused("--resize", 9, "--linear", "--in-place", "in.png", status=2, saying="--linear holds for")


def test_a_pad_does_not_take_an_originals_alpha_unasked():
    source = write_pam("in.pam", noise(channels=4))
    refused("-q", "--pad", "1:1", "--in-place", source, status=1, saying="alpha")
    run("--flatten", "--pad", "1:1", "--in-place", source)


def test_a_pad_never_crops_and_may_be_transparent():
    source = write_pam("in.pam", noise(24, 16, 1, 16))
    assert filtered(source, "--pad", "10x20").shape == (20, 24, 1)
    clear = filtered(source, "--background", "transparent", "--pad", "1:1")
    assert_near(clear[4:20], np.dstack([noise(24, 16, 1, 16), np.full((16, 24), 65535)]))
    assert not clear[:4].any() and not clear[20:].any()
    assert (filtered(write_pam("clear.pam", clear), "--pad", "1:1")[:4] == [65535]).all()


@pytest.mark.parametrize("degrees", [30, -7.5, 135, 260])
def test_rotation_is_clockwise_about_the_centre(degrees):
    def ramp(x, y):
        return 30000 + 300 * x + 170 * y

    y, x = np.mgrid[:41, :60]
    turned = filtered(write_pam("in.pam", ramp(x - 29.5, y - 20).astype(np.uint16)[..., None]), "--rotate", degrees)[
        ..., 0
    ]
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    assert turned.shape == tuple(np.ceil([41 * abs(cos) + 60 * abs(sin), 60 * abs(cos) + 41 * abs(sin)]))
    y, x = np.indices(turned.shape) - (np.array(turned.shape)[:, None, None] - 1) / 2
    u, v = x * cos + y * sin, y * cos - x * sin
    inside = (abs(u) < 27) & (abs(v) < 18)
    assert_near(turned[inside], ramp(u, v)[inside], 2)
    assert (turned[(abs(u) > 32) | (abs(v) > 23)] == 65535).all()


def test_a_transparent_turn_has_no_fringe():
    turned = filtered(
        save("in.png", Image.new("RGB", (30, 20), (250, 200, 10))), "--background", "transparent", "--rotate", 20
    )
    assert len(np.unique(turned[..., 3])) > 20 and (turned[turned[..., 3] > 0, :3] == (250, 200, 10)).all()


@pytest.mark.parametrize("step", ["--pad 900x900", "--pad 1:100", "--rotate 45"])
def test_a_canvas_past_the_limit_is_refused(step):
    refused("--max-pixels", 4000, *step.split(), save("in.png"), "out.png", status=1, saying="--max-pixels")


@pytest.mark.parametrize("channels", [3, 4, 1, 2])
def test_an_overlay_is_composited_over(channels):
    below, above = noise(channels=channels), noise(channels=4, seed=1)
    made = filtered(write_pam("in.pam", below), "--opacity", 0.6, "--overlay", f"@{write_pam('top.pam', above)}")
    top = np.floor(above[..., 3:] * 0.6 + 0.5) / 255
    rest = (1 - top) * (1 if channels % 2 else below[..., -1:] / 255)
    colours = below[..., : 3 if channels > 2 else 1]
    expected = np.where(top > 0, (above[..., :3] * top + colours * rest) / np.maximum(top + rest, 1e-9), colours)
    assert_near(made, expected if channels % 2 else np.dstack([expected, 255 * (top + rest)]), 0.501)


def test_an_overlay_is_scaled_for_each_image():
    save("mark.png", Image.new("L", (10, 5), 0))
    for width in [40, 200]:
        save(f"in/{width}.png", Image.new("L", (width, 90), 255))
    run("--overlay-width", "50%", "--overlay", "@mark.png", "in", "out")
    for width in [40, 200]:
        assert Image.open(f"out/{width}.png").mode == "L"
        assert (pillow_samples(f"out/{width}.png") == 0).sum() == width * width // 8


def test_a_bad_overlay_stops_the_run():
    save("in/a.png")
    Path("text.png").write_text("hello")
    refused("--overlay", "@gone.png", "in", "out", status=2, saying=["gone.png", "No such file"])
    refused("--overlay", "@text.png", "in", "out", status=2, saying="text.png")
    refused("--overlay", "in/a.png", "in", "out", status=2, saying="@")
    refused("--overlay", "@in/a.png", "--in-place", "in", status=2, saying="the overlay")


def test_linear_light():
    board = write_pam("in.pam", (np.indices((16, 16)).sum(0) % 2 * 255).astype(np.uint8)[..., None])
    assert (filtered(board, "--linear", "--resize", "50%,box") == 188).all()
    assert (filtered(board, "--resize", "50%,box", "--linear") == 128).all()
    assert_near(filtered(board, "--linear", "--blur", 2)[6:10, 6:10], np.full((4, 4, 1), 187.5), 0.5)
    half = f"@{save('white.png', Image.new('L', (16, 16), 255))}"
    assert set(filtered(board, "--linear", "--opacity", 0.5, "--overlay", half).flat) == {188, 255}
    levels = np.arange(256, dtype=np.uint8).repeat(2).reshape(1, 512, 1)
    assert_near(filtered(write_pam("levels.pam", levels), "--linear", "--resize", "256x1!,box"), levels[:, ::2])


def test_trimming():
    image = np.full((30, 40, 3), 250, np.uint8)
    image[2, 3], image[8:20, 10:25], image[25, 30, 2] = 245, 100, 244
    source = write_pam("in.pam", image)
    assert_near(filtered(source, "--trim", 5), image[8:26, 10:31])
    assert_near(filtered(source, "--trim", 4.9), image[2:26, 3:31])
    assert_near(filtered(source, "--rotate", 180, "--trim", 6, "--verify"), image[8:20, 10:25])
    refused("--trim", 150, source, "out.png", status=1, saying="blank")
    hidden = noise(channels=4) * np.uint8([1, 1, 1, 0])
    hidden[3:9, 5:7, 3] = 9
    assert_near(filtered(write_pam("hidden.pam", hidden), "--trim", 0), hidden[3:9, 5:7])


def test_trimming_keeps_a_palette_and_what_any_frame_or_each_page_needs():
    frames = [Image.new("P", (40, 30)) for _ in range(3)]
    for i, frame in enumerate(frames):
        frame.putpalette([255, 255, 255, 200, 0, 0])
        frame.paste(1, (5 + 8 * i, 4, 10 + 8 * i, 9 + i))
    for name in ["in.gif", "in.tif"]:
        save(name, frames[0], save_all=True, append_images=frames[1:])
    run("--trim", 0, "in.gif", "in.tif", save("in.png", frames[0]), "out/")
    assert_near(pillow_pages("out/in.gif"), [page[4:11, 5:26] for page in pillow_pages("in.gif")])
    assert [page.shape[:2] for page in pillow_pages("out/in.tif")] == [(5, 5), (6, 5), (7, 5)]
    assert Image.open("out/in.png").mode == "P"


def page_of_words():
    page, chance = np.full((700, 500), 240, np.uint8), np.random.default_rng(0)
    for top, left in itertools.product(range(120, 580, 18), range(90, 410, 5)):
        page[top - chance.choice([0, 0, 3]) : top + 7, left : left + 3] = chance.choice([30, 30, 30, 240])
    return Image.fromarray(page)


@pytest.mark.parametrize("degrees", [5, -14.8, 0.4])
def test_deskewing_undoes_a_slope(degrees):
    page = page_of_words()
    source = save("in.png", page.rotate(degrees, Image.BICUBIC, fillcolor=240))

    def error_of(samples):
        return np.abs(samples[100:600, 80:420, 0] - pillow_samples(page)[100:600, 80:420, 0].astype(float)).mean()

    assert error_of(filtered(source, "--deskew")) < error_of(pillow_samples(page.rotate(0.2, Image.BICUBIC))) + 1


def test_deskewing_leaves_other_pages_alone():
    for image in [page_of_words(), Image.new("L", (300, 200), 255), Image.fromarray(noise(300, 200)), picture(5, 3)]:
        assert_near(filtered(save("in.png", image), "--background", "red", "--deskew"), pillow_samples(image))


def cube_text(table, header=""):
    rows = "".join(
        f"{red:.6f} {green:.6f} {blue:.6f}\n" for red, green, blue in table.transpose(2, 1, 0, 3).reshape(-1, 3)
    )
    return f'TITLE "a # look"\n# made by a test\nLUT_3D_SIZE {len(table)}\n{header}\n{rows}'


def tetrahedral(table, colours):
    places = colours.reshape(-1, 3) * (len(table) - 1)
    corners = np.minimum(places.astype(int), len(table) - 2)
    fractions, made = places - corners, table[tuple(corners.T)]
    for axes in np.argsort(-fractions).T:
        before = table[tuple(corners.T)]
        corners += np.eye(3, dtype=int)[axes]
        made = made + np.take_along_axis(fractions, axes[:, None], 1) * (table[tuple(corners.T)] - before)
    return made.clip(0, 1).reshape(colours.shape)


TABLE = np.random.default_rng(0).random((4, 4, 4, 3)).round(6)


@pytest.mark.parametrize("depth, spread, domain", [(8, 1, 1), (16, 1, 1), (8, 1.8, 1), (8, 5, 1), (8, 1, 2)])
def test_a_cube_is_interpolated_tetrahedrally(depth, spread, domain):
    image, top, table = noise(channels=4, depth=depth), 2**depth - 1, (TABLE - 0.5) * spread + 0.5
    Path("look.cube").write_text(cube_text(table, f"DOMAIN_MIN 0 0 0\nDOMAIN_MAX {domain} {domain} {domain}"))
    expected = np.dstack([top * tetrahedral(table, image[..., :3] / top / domain), image[..., 3]])
    assert_near(filtered(write_pam("in.pam", image), "--lut", "@look.cube"), expected, 0.76)


def test_an_identity_changes_nothing_and_curves_apply():
    source = write_pam("in.pam", noise(64, 64))
    Path("same.cube").write_text(cube_text(np.indices((17, 17, 17)).transpose(1, 2, 3, 0) / 16))
    assert_near(filtered(source, "--lut", "@same.cube"), noise(64, 64))
    Path("curves.cube").write_text("LUT_1D_SIZE 2\n1 0 0\n0 1 0\n")
    assert_near(filtered(source, "--lut", "@curves.cube"), noise(64, 64) * [-1, 1, 0] + [255, 0, 0])


def test_a_cube_is_read_as_editors_save_it():
    text, source = cube_text(TABLE), write_pam("in.pam", noise())
    expected = 255 * tetrahedral(TABLE, noise() / 255)
    for data in [
        text.replace("\n", "\r\n").encode("utf-8-sig"),
        text.replace("\n", "\r").rstrip().encode("utf-16"),
        text.replace(" ", "\t").replace("\n", " \n\n  ").lower().replace("look", "été").encode("latin-1"),
    ]:
        Path("look.cube").write_bytes(data)
        assert_near(filtered(source, "--lut", "@look.cube"), expected, 0.76)


@pytest.mark.parametrize(
    "text, saying",
    [
        ("LUT_3D_SIZE 2\n" + "0 0 0\n" * 7, "7 of the 8"),
        ("LUT_3D_SIZE 2\n" + "0 0 0\n" * 9, "line 10: there are more rows"),
        ("LUT_3D_SIZE 2\r\n0,5 0,5 0,5\r\n", "line 2: it has a comma"),
        ("LUT_3D_SIZE 2\n0 0\n", "expected 3 numbers"),
        ("LUT_3D_SIZE 2\n0 nan 0\n", "expected 3 numbers"),
        ("LUT_3D_SIZE 257\n", "from 2 to 256"),
        ("0 0 0\n", "must come before"),
        ("", "not a .cube"),
        ("LUT_IN_VIDEO_RANGE\nLUT_3D_SIZE 2\n", "LUT_IN_VIDEO_RANGE"),
        ("LUT_1D_SIZE 2\nDOMAIN_MAX 0 1 1\n0 0 0\n1 1 1", "domain"),
    ],
)
def test_a_bad_cube_stops_the_run(text, saying):
    Path("bad.cube").write_bytes(text.encode())
    refused("--lut", "@bad.cube", save("in.png"), "out.png", status=2, saying=["bad.cube", saying])
