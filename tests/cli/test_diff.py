"""gpufilter diff."""

import json
import math
import os
import struct
import subprocess
import sys
import zlib
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from handmade import tiff
from PIL import Image
from tool import SANITIZED, command, noise, picture, pillow_samples, png_chunk, raw_png, refused, run, save, write_pam


def compared(*arguments, status):
    return [json.loads(line) for line in run("diff", "--json", *arguments, status=status).stdout.splitlines()]


def changed_pair():
    a = np.full((20, 30, 3), 100, np.uint8)
    b = a.copy()
    b[2, 3, 0] += 3
    b[5, 7] += 40
    return write_pam("a.pam", a), write_pam("b.pam", b)


def test_the_same_pixels_in_other_formats_and_types_are_the_same():
    gray = noise(channels=1)
    save("a.png", Image.fromarray(gray[..., 0]))
    write_pam("b.pam", np.dstack([gray, gray, gray, np.full_like(gray, 255)]).astype(np.uint16) * 257)
    assert run("diff", "a.png", "b.pam").stdout.startswith(b"same: 0 pixels differ")
    (pair,) = compared("a.png", "b.pam", status=0)
    assert (pair["status"], pair["psnr"], pair["ssim"]) == ("same", None, 1)


def test_metrics_and_what_passes():
    files = changed_pair()
    (pair,) = compared(*files, status=1)
    assert (pair["pixels"], pair["largest"]) == (2, 40)
    assert pair["psnr"] == pytest.approx(10 * math.log10(255**2 * 1800 / (9 + 3 * 1600)), abs=1e-3)
    for options, status in [
        ("--tolerance 39.9", 1),
        ("--tolerance 40", 0),
        ("--allow-pixels 1", 1),
        ("--allow-pixels 2", 0),
        ("--allow-pixels 0.33%", 1),
        ("--allow-pixels 0.34%", 0),
        ("--tolerance 3 --allow-pixels 1", 0),
    ]:
        assert run("diff", "-q", *options.split(), *files, status=status).stdout == b""


def test_a_taller_image_differs_whatever_is_allowed():
    save("a.png", Image.new("RGB", (50, 60), "white"))
    save("b.png", Image.new("RGB", (50, 100), "white"))
    done = run("diff", "--allow-pixels", 99999, "--tolerance", 255, "--heatmap", "m.png", "a.png", "b.png", status=1)
    assert b"50x60 against 50x100, 2000 pixels differ" in done.stdout
    assert (pillow_samples("m.png")[60:] == (255, 0, 255)).all()


def test_a_change_of_size_hides_no_other_box():
    a = np.zeros((80, 60, 1), np.uint8)
    b = np.zeros((90, 50, 1), np.uint8)
    b[30, 45] = 9
    (pair,) = compared(write_pam("a.pam", a), write_pam("b.pam", b), status=1)
    assert pair["boxes"] == [[50, 0, 10, 80], [45, 30, 1, 1], [0, 80, 50, 10]]


def test_alpha_counts_but_hidden_colour_does_not():
    a = noise(channels=4)
    a[:8, :, 3] = 0
    hidden, fainter = a.copy(), a.copy()
    hidden[:8, :, :3] ^= 255
    fainter[12, 12, 3] ^= 1
    assert compared(write_pam("a.pam", a), write_pam("hidden.pam", hidden), status=0)[0]["ssim"] == 1
    assert compared("a.pam", write_pam("fainter.pam", fainter), status=1)[0]["pixels"] == 1


def test_one_step_of_sixteen_bits_is_a_difference():
    a = noise(depth=16)
    assert compared(write_pam("a.pam", a), write_pam("b.pam", a ^ 1), status=1)[0]["pixels"] == 24 * 16


def test_the_heat_map_marks_exactly_the_differences():
    run("diff", "--heatmap", "map.png", *changed_pair(), status=1)
    assert np.argwhere(pillow_samples("map.png")[..., 0] == 255).tolist() == [[2, 3], [5, 7]]


def test_trees_notice_changed_added_missing_and_broken_files():
    for name in ["a/same.png", "b/same.png", "a/sub/changed.png", "a/gone.png", "b/sub/new.png"]:
        save(name)
    save("b/sub/changed.png", picture(seed=1))
    Path("a/notes.txt").write_text("not an image")
    verdicts = {pair["name"]: pair["status"] for pair in compared("--heatmap", "maps", "a", "b", status=1)}
    assert verdicts == {
        "gone.png": "missing",
        "same.png": "same",
        "sub/changed.png": "different",
        "sub/new.png": "added",
    }
    assert [str(path) for path in Path("maps").rglob("*.png")] == ["maps/sub/changed.png.diff.png"]
    done = run("diff", "a", "b", status=1)
    assert b"gone.png: only in a\n" in done.stdout and "1 same, 1 different, 1 missing, 1 added" in done.message
    run("diff", "a/same.png", "b")
    Path("b/same.png").write_bytes(b"")
    assert "b/same.png: the file is empty" in run("diff", "a", "b", status=2).message


def test_added_files_may_pass_and_an_old_heat_map_goes():
    for name in ["a/x.png", "b/new.png", "maps/other.png.diff.png"]:
        save(name)
    save("b/x.png", picture(seed=1))
    run("diff", "--allow-added", "--heatmap", "maps", "a", "b", status=1)
    assert Path("maps/x.png.diff.png").exists()
    save("b/x.png")
    run("diff", "--allow-added", "--heatmap", "maps", "a", "b")
    assert os.listdir("maps") == ["other.png.diff.png"]
    run("diff", "--allow-added", "b", "a", status=1)
    Path("b/new.png").write_bytes(Path("b/new.png").read_bytes()[:-99])
    assert "b/new.png: the file is truncated\n" in run("diff", "--allow-added", "a", "b", status=2).message


def test_junit_has_a_case_for_each_pair_and_names_stay_text():
    odd = os.fsdecode(b'<&">%s\x01\xff\xef\xbf\xbf\xc3\xa9.png')
    for name in ["a/same.png", "b/same.png", f"a/{odd}", "a/gone.png", "b/new.png", "a/bad.png"]:
        save(name)
    save(f"b/{odd}", picture(seed=1))
    Path("b/bad.png").touch()
    run("diff", "-q", "--allow-added", "--heatmap", "out", "--junit", "out/r.xml", "a", "b", status=2)
    (suite,) = ElementTree.parse("out/r.xml").getroot()
    assert [suite.get(count) for count in ["tests", "failures", "errors"]] == ["5", "2", "1"]
    assert [[result.tag for result in case] for case in suite] == [["failure"], ["error"], ["failure"], [], []]
    assert suite[0].get("name").lower() == '<&">%s\\x01\\xff\\xef\\xbf\\xbfé.png'
    assert suite[2][0].get("message") == "only in a" and "pixels differ" in suite[0][0].get("message")


def test_trouble_is_status_2_and_costs_no_file():
    save("a/x.png")
    save("b/x.png")
    Path("empty").mkdir()
    for arguments, saying in [
        ("a/x.png", "two images"),
        ("a nowhere", "nowhere: cannot open"),
        ("empty empty", "no images"),
        ("--blur 2 a b", "does not take --blur"),
        ("--tolerance 300 a b", "0 to 255"),
        ("--heatmap b/x.png a/x.png b/x.png", "being compared"),
        ("--heatmap m.png a b", "needs a folder"),
        ("--report a/x.png a b", "image's name"),
        ("--report nowhere/r.html a b", "cannot create"),
        ("--heatmap a/x.png/maps a b", "cannot create the folder"),
        ("--junit nowhere/r.xml a b", "cannot create"),
        ("--junit a/x.png a b", "image's name"),
        ("--junit r --report r a b", "that is the report"),
        ("--allow-pixels 101% a b", "0% to 100%"),
        *((f"--ignore {region} a b", "WxH+X+Y") for region in ["5x5", "0x5+1+1", "5x5+1+1+", "5x5-1+1", "1,2,3,4"]),
    ]:
        refused("diff", *arguments.split(), status=2, saying=saying)
    refused("--tolerance", 1, "a", "c", status=2, saying="gpufilter diff")
    assert b"--allow-pixels" in run("diff", "--help").stdout


def test_options_may_come_first_and_a_misspelt_command_overwrites_nothing():
    save("a/x.png")
    before = save("b/x.png", picture(seed=1)).read_bytes()
    run("-q", "--tolerance", 1, "diff", "a", "b", status=1, backend="auto")
    assert Path("b/x.png").read_bytes() == before
    refused("--blur", 1, "diff", "a", "b", status=2, saying="does not take --blur", backend="auto")
    refused("compare", "a", "b", status=2, saying="neither a file nor a command")


def test_a_report_shows_an_image_from_a_pipe():
    run("diff", "--report", "r.html", "-", save("b.png", picture(seed=1)), input=save("a.png").read_bytes(), status=1)
    assert Path("r.html").read_text().count("data:image/") == 3


def test_ignored_regions_count_in_nothing():
    files = changed_pair()
    (pair,) = compared("--ignore", "1x1+7+5", *files, status=1)
    assert (pair["pixels"], pair["largest"], pair["boxes"]) == (1, 3, [[3, 2, 1, 1]])
    (pair,) = compared("--ignore", "4x3+0+0", "--ignore", "999999999X999999999+7+5", *files, status=0)
    assert (pair["largest"], pair["psnr"], pair["ssim"], pair["boxes"]) == (0, None, 1, [])
    run(
        "diff",
        "--ignore",
        "3x20+0+0",
        "--ignore",
        "30x2+0+0",
        "--ignore",
        "3x3+4+2",
        "--heatmap",
        "m.png",
        *files,
        status=1,
    )
    assert (pillow_samples("m.png")[..., 0] == 255).sum() == 2
    run("diff", "--ignore", "9x9+0+0", "--heatmap", "m.png", *files)
    assert pillow_samples("m.png")[5, 7].tolist() == [40, 90, 170]


@pytest.mark.parametrize("count, seed", [(3, 0), (60, 1), (400, 2), (1500, 3)])
def test_boxes_are_tight_apart_and_hold_every_change(count, seed):
    changed = np.zeros((900, 1100, 1), np.uint8)
    random = np.random.default_rng(seed)
    changed[random.integers(0, 900, count), random.integers(0, 1100, count)] = 9
    (pair,) = compared(write_pam("a.pam", changed * 0), write_pam("b.pam", changed), status=1)
    boxes = np.array(pair["boxes"])
    assert len(boxes) <= 1000 if count > 1000 else len(boxes) > count / 2
    assert pair["boxes"] == sorted(pair["boxes"], key=lambda box: (box[1], box[0]))
    for x, y, width, height in boxes:
        inside = changed[y : y + height, x : x + width]
        assert inside[0].any() and inside[-1].any() and inside[:, 0].any() and inside[:, -1].any()
        assert ((boxes[:, :2] - (x + width, y + height) <= 8) & ((x, y) - boxes[:, :2] - boxes[:, 2:] <= 8)).all(
            1
        ).sum() == 1
        inside[:] = 0
    assert not changed.any()


@pytest.mark.parametrize("kind", ["tif", "png", "gif"])
def test_every_page_is_compared(kind):
    for name, seeds in {"a": [1, 2, 3, 4], "later": [1, 2, 5, 6], "short": [1, 2, 3]}.items():
        pages = [picture(seed=seed).quantize(16).convert("RGB") for seed in seeds]
        save(f"{name}.{kind}", pages[0], save_all=True, append_images=pages[1:], duration=50)
    run(f"a.{kind}", "--pages", "all", "copy.tif")
    assert compared(f"a.{kind}", "copy.tif", status=0)[0]["pages_b"] == 4
    (pair,) = compared("--heatmap", "map.png", f"a.{kind}", f"later.{kind}", status=1)
    assert (pair["page"], pair["differing_pages"], pair["boxes"]) == (3, 2, [[0, 0, 64, 48]])
    assert (pillow_samples("map.png")[..., 0] == 255).mean() > 0.9
    assert (
        b"4 pages against 3, 0 pixels"
        in run("diff", "--allow-pixels", "100%", f"a.{kind}", f"short.{kind}", status=1).stdout
    )
    refused("diff", "--max-pixels", 5000, f"a.{kind}", "copy.tif", status=2, saying="together")


def test_other_timing_gets_a_warning():
    for name, duration in [("a.png", 50), ("b.png", 90)]:
        save(name, save_all=True, append_images=[picture(seed=1)], duration=duration)
    assert "differ in timing" in run("diff", "a.png", "b.png").message


def test_unread_bands_are_never_called_the_same():
    samples = noise(channels=5)
    for name, seed in [("a.tif", 1), ("copy.tif", 1), ("b.tif", 2)]:
        samples[..., 3:] = noise(channels=2, seed=seed)
        Path(name).write_bytes(tiff(samples))
    refused("diff", "a.tif", "b.tif", status=2, saying="a.tif: cannot compare its extra bands")
    assert run("diff", "a.tif", "copy.tif").stdout.startswith(b"same")
    assert "warning: cannot compare" in run("diff", "a.tif", save("other.png"), status=1).message


def test_colour_descriptions():
    rows = noise(8, 4).reshape(4, -1)
    Path("linear.png").write_bytes(raw_png(8, 4, 8, 2, rows, png_chunk(b"gAMA", struct.pack(">I", 100000))))
    Path("tagged.png").write_bytes(raw_png(8, 4, 8, 2, rows, png_chunk(b"sRGB", b"\0")))
    Path("plain.png").write_bytes(raw_png(8, 4, 8, 2, rows))
    run("--strip", "linear.png", "converted.png")
    assert run("diff", "plain.png", "tagged.png").message == ""
    assert "colour descriptions differ; --srgb" in run("diff", "plain.png", "linear.png").message
    assert run("diff", "--srgb", "plain.png", "linear.png", status=1).message == ""
    run("diff", "converted.png", "linear.png", status=1)
    run("diff", "--srgb", "converted.png", "linear.png")


def test_pages_are_turned_upright():
    exif = Image.Exif()
    exif[274] = 6
    save("turned.png", picture(200, 150), exif=exif)
    save("upright.png", picture(200, 150).rotate(-90, expand=True))
    for other in ["upright.png", "turned.png"]:
        assert compared("turned.png", other, status=0)[0]["size_a"] == [150, 200]
    run("diff", "--no-orient", "turned.png", "upright.png", status=1)


def test_a_damaged_file_is_trouble_even_beside_its_copy():
    png, jpeg = (save(name, picture(300, 200)).read_bytes() for name in ["whole.png", "whole.jpg"])
    rows = noise(8, 4).reshape(4, -1)
    sound = raw_png(8, 4, 8, 2, rows)
    bad_filter = (
        sound[:33] + png_chunk(b"IDAT", zlib.compress(b"".join(b"\5" + bytes(row) for row in rows))) + sound[-12:]
    )
    flipped = png[:9000] + bytes([png[9000] ^ 1]) + png[9001:]
    for data in [png[:-200], flipped, raw_png(8, 5, 8, 2, rows), bad_filter, jpeg[:-900], b"", b"text"]:
        Path("a.png").write_bytes(data)
        Path("b.png").write_bytes(data)
        refused("diff", "a.png", "b.png", status=2, saying="a.png: ")


@pytest.mark.skipif(SANITIZED, reason="a sanitizer has memory of its own")
def test_memory_is_held_to_the_limit():
    for side, mark in [("a", 0), ("b", 255)]:
        image = Image.new("RGB", (3000, 3000), "gray")
        image.putpixel((2999, 2999), (mark, 0, 0))
        data = save(f"{side}/0.png", image, compress_level=1).read_bytes()
        for copy in range(1, 4):
            Path(f"{side}/{copy}.png").write_bytes(data)
    script = "import resource, subprocess, sys; assert subprocess.run(sys.argv[1:]).returncode == 1; "
    script += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10)"
    for limit, options in [(8, []), (110, ["--heatmap", "maps"])]:
        arguments = command("diff", "-q", "--threads", 4, "--max-memory", f"{limit}M", *options, "a", "b")
        assert int(subprocess.check_output([sys.executable, "-c", script, *arguments])) <= limit + 20
    refused("diff", "--max-memory", "8M", "--heatmap", "m.png", "a/0.png", "b", status=2, saying="--max-memory")
