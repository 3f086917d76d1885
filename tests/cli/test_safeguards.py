"""What the command itself does to keep originals safe, and to tell what happened to them."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from PIL import Image
from tool import assert_near, command, picture, pillow_samples, refused, run, save, tree


def flopped(seed):
    return pillow_samples(picture(seed=seed))[:, ::-1]


def save_pages(path, second=1):
    return save(path, save_all=True, append_images=[picture(seed=second)])


def lines_of(*arguments, status=0):
    done = run("--json", *arguments, status=status)
    return {line["input"]: line for line in map(json.loads, done.stdout.splitlines())}, done.message


@pytest.mark.parametrize("operands", [["A/a.png", "b.png"], ["A", "b.png"], ["--files-from", "list", "b.png"]])
def test_two_inputs_are_both_filtered_in_place(operands):
    save("A/a.png")
    save("b.png", picture(seed=1))
    Path("list").write_text("A/a.png")
    run("--in-place", "--flop", *operands)
    assert_near(pillow_samples("A/a.png"), flopped(0))
    assert_near(pillow_samples("b.png"), flopped(1))


def test_the_last_folder_keeps_its_originals():
    for seed, name in enumerate(["A/a.png", "B/a.png", "B/b.png"]):
        save(name, picture(seed=seed))
    refused("--in-place", "--flop", "A", "B", status=2, saying="not in place")
    refused("--in-place", "--flop", "A", "B/b.png", "B", status=2, saying="not in place")
    os.link("B/b.png", "A/b.png")
    refused("--in-place", "--flop", "A", "B", status=2, saying="not in place")
    os.unlink("A/a.png")
    refused("--in-place", "--flop", "A", "B", status=2, saying="not in place")


@pytest.mark.parametrize("operands", [["in"], ["in", "in"]])
def test_links_out_of_the_tree_are_not_rewritten(operands):
    for name in ["in/a.png", "in2/b.png", "in2/c.png", "in/.kept/d.png"]:
        save(name)
    for target, name in [("../in2/b.png", "b.png"), ("../in2", "album"), (".kept/d.png", "d.png"), ("a.png", "e.png")]:
        os.symlink(target, f"in/{name}")
    before = tree("in2"), tree("in/.kept")
    assert "in/album (3 in all)" in run("--in-place", "--flop", *operands).message
    assert (tree("in2"), tree("in/.kept")) == before
    assert_near(pillow_samples("in/a.png"), flopped(0))
    run("in", "copy")
    assert len(tree("copy")) == 6


@pytest.mark.parametrize("name", ["a.jpg", "a.gif", "a.2024"])
def test_a_replaced_file_keeps_its_real_format(name):
    save(name, format="PNG")
    assert run("--in-place", "--flop", name, name).message == ""
    assert Image.open(name).format == "PNG"
    assert_near(pillow_samples(name), flopped(0))


def test_replaced_and_unchanged_files_are_counted():
    save("in/large.png")
    save("in/small.png", picture(8, 8))
    job = ["--in-place", "--resize", "20x20>", "in"]
    assert "1 to write, 1 to replace, 1 unchanged" in run("-n", *job).message
    lines, message = lines_of(*job)
    assert re.search("1 written.*, 1 replaced, 1 unchanged in", message)
    marks = {name: (line["status"], line.get("replaced"), line.get("unchanged")) for name, line in lines.items()}
    assert marks == {"in/large.png": ("written", True, None), "in/small.png": ("written", None, True)}


def test_a_batch_has_one_line_for_each_kind_of_loss():
    for name in "abc":
        save_pages(f"in/{name}.tif")
    save("in/d.png", picture().convert("RGBA"))
    lines, message = lines_of("--threads", 4, "--format", "jpeg", "in", "out")
    assert [len(line["warnings"]) for line in lines.values()] == [1] * 4
    assert message.splitlines()[:-1] == [
        "gpufilter: warning: 3 outputs lost their further frames or pages, such as that of in/a.tif"
        "; --pages all, N or A-B chooses",
        "gpufilter: warning: 1 output lost its alpha: that of in/d.png",
    ]
    assert run("-v", "--format", "png", "in", "out").message.count(".tif: warning:") == 3
    assert run("-q", "in", "out").message == ""


def test_a_signal_gets_a_true_summary_and_a_whole_trace():
    original = save("one.png", picture(8, 8)).read_bytes()
    Path("in").mkdir()
    for i in range(600):  # more lines than a pipe holds, so the run cannot end unread
        shutil.copyfile("one.png", f"in/{i:0200}.png")
    arguments = command("--in-place", "--flop", "--json", "--threads", 4, "--trace", "t.json", "in")
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as batch:
        batch.stdout.readline()
        batch.terminate()
        message = batch.communicate()[1].decode()
    changed = sum(data != original for data in tree("in").values())
    assert batch.returncode == -signal.SIGTERM
    assert re.search(f"interrupted: {changed} written.*, {changed} replaced, {600 - changed} left", message)
    assert sum(event["name"] == "commit" for event in json.loads(Path("t.json").read_text())) >= changed


def test_side_outputs_spare_every_other_file():
    save("a.png")
    save("scan", format="PNG")
    Path("list").write_text("a.png")
    Path("kernel").write_text("1 2 1")
    os.link("kernel", "alias")
    run("--in-place", "--journal", "old", "a.png")
    job = ["--in-place", "--files-from", "list", "--convolve", "@kernel/4", "--journal", "new"]
    for name, saying in [
        *[("list", "list of inputs"), ("alias", "kernel file"), ("new", "journal"), ("old", "journal")],
        *[("scan", "image"), ("no/t.json", "No such file"), (".", "directory")],
    ]:
        refused(*job, "--trace", name, status=2, saying=saying)
    refused("--trace", "out", "a.png", "out", status=2, saying="outputs")
    refused("--convolve", "@kernel", "a.png", "kernel", status=2, saying="kernel file")
    for option in ["--report", "--heatmap"]:
        for name, saying in [("scan", "image"), ("old", "journal"), ("no/such", "No such file")]:
            refused("diff", option, name, "a.png", "scan", status=2, saying=saying)
    refused("diff", "--report", "r", "--heatmap", "r", "a.png", "scan", status=2, saying="the report")


def test_side_outputs_spare_a_read_only_file():
    save("a.png")
    Path("kept").write_text("precious")
    os.chmod("kept", 0o444)
    # Root is held to permissions once it lacks the capability to override them.
    limited = ["setpriv", "--bounding-set", "-dac_override"] if os.geteuid() == 0 else []
    if subprocess.run([*limited, "test", "!", "-w", "kept"]).returncode:
        pytest.skip("this user can write to anything")
    for words in ["--trace kept a.png b.png", "diff --report kept a.png a.png", "diff --heatmap kept a.png a.png"]:
        done = subprocess.run([*limited, *command(*words.split())], capture_output=True)
        assert (done.returncode, done.stdout) == (2, b"") and b"Permission denied" in done.stderr
    assert sorted(tree()) == ["a.png", "kept"] and Path("kept").read_text() == "precious"


def test_a_dry_run_finds_what_would_fail():
    save("in/good.png")
    save_pages("in/pages.tif")
    Path("in/pages.tif").write_bytes(Path("in/pages.tif").read_bytes() + b"trailer")
    Path("in/text.jpg").write_text("<html>")
    before = tree()
    lines, _ = lines_of("-n", "--backend", "gpu", "--trace", "t.json", "--in-place", "--flop", "in", status=1)
    assert [line["status"] for line in lines.values()] == ["planned", "failed", "failed"]
    assert "--allow-loss" in lines["in/pages.tif"]["error"] and "not an image" in lines["in/text.jpg"]["error"]
    assert "would lose its trailing" in run("-n", "in", "new/out", status=1).message
    refused("-n", "in/good.png", "new/out.png", status=1, saying="No such file")
    assert tree() == before and os.listdir() == ["in"]


def test_a_format_that_belies_the_name_gets_a_warning():
    save("in.jpg")
    assert "out.jpg: warning: --format makes it a png file" in run("--format", "png", "in.jpg", "out.jpg").message
    assert Image.open("out.jpg").format == "PNG" and run("--format", "jpeg", "in.jpg", "out.JPG").message == ""
