"""Arguments, pipes, reports and errors."""

import bisect
import json
import os
import re
import resource
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from tool import (
    BACKEND,
    ROOT,
    SANITIZED,
    UNOPTIMISED,
    assert_near,
    command,
    filtered,
    noise,
    picture,
    pillow_samples,
    raw_png,
    refused,
    run,
    save,
    tree,
    write_pam,
)


def test_the_main_job_equals_pillow():
    run("--gray", ROOT / "samples/harbour.jpg", "out.png")
    assert Image.open("out.png").mode == "L"
    assert_near(pillow_samples("out.png"), pillow_samples(Image.open(ROOT / "samples/harbour.jpg").convert("L")))


@pytest.mark.parametrize("extension", ["png", "jpg"])
def test_bytes_do_not_depend_on_backend_or_tuning(extension):
    save("in.png", picture(300, 200))
    chain = ["--blur", 2, "--convolve", "sharpen", "in.png"]
    run(*chain, f"a.{extension}", backend="reference")
    for tuning in [[], ["--threads", 1], ["--threads", 5, "--tile-rows", 7, "--streams", 3]]:
        run(*tuning, *chain, f"b.{extension}")
        assert Path(f"a.{extension}").read_bytes() == Path(f"b.{extension}").read_bytes()


def test_a_chain_is_its_steps_in_order():
    write_pam("in.pam", noise(channels=4))
    run("--convolve", "edge", "in.pam", "step.png")
    assert_near(filtered("in.pam", "--convolve", "edge", "--box", 1), filtered("step.png", "--box", 1))
    assert (filtered("in.pam", "--box", 1, "--convolve", "edge") != filtered("step.png", "--box", 1)).any()


def test_gnu_habits():
    save("-in.png")
    run("./-in.png", "a.png", "--blur", 1, "--border", "mirror")
    run("--border=mirror", "-qv", "--blur=1", "--", "-in.png", "-b.png")
    assert Path("a.png").read_bytes() == Path("-b.png").read_bytes()


def test_pipes_keep_the_format():
    jpeg = save("in.jpg").read_bytes()
    run("--gray", "in.jpg", "out.jpg")
    assert run("--gray", "-", "-", input=jpeg).stdout == Path("out.jpg").read_bytes()
    assert run("--format", "PNG", "-", "-", input=jpeg).stdout.startswith(b"\x89PNG")
    assert run("-", "-", input=jpeg[:-300], status=1).stdout == b""


@pytest.mark.parametrize(
    "arguments, saying",
    [
        (["--grey"], "did you mean --gray?"),
        (["--grayscale"], "did you mean --gray?"),
        (["-blur", "2"], "did you mean --blur?"),
        (["--qualty=3"], "did you mean --quality?"),
        (["--auto-orient"], "upright by default"),
        (["-auto-orient"], "upright by default"),
        (["-colorspace", "Gray"], "use --gray"),
        (["-negate"], "use --invert"),
        (["--gaussian-blur", "2"], "use --blur SIGMA"),
        (["-path", "out"], "folder last"),
        (["-quality", "80"], "did you mean --quality?"),
        (["--no-strip"], "see gpufilter --help"),
        (["--blur"], ["SIGMA must be a number from 0 to 333.33", "for example --blur 2"]),
        (["--blur", "334"], "0 to 333.33"),
        (["--blur", "nan"], "SIGMA"),
        (["--box", "1.5"], "whole number from 0 to 1000"),
        (["--box", "1001"], "0 to 1000"),
        (["--gray=1"], "takes no value"),
        (["--convolve", "1,2"], "odd"),
        (["--convolve", "@missing.txt"], ["missing.txt", "No such file"]),
        (["--border", "wrap"], "clamp|mirror|zero"),
        (["--quality", "0"], "1 to 100"),
        (["--threads", "2x"], "whole number"),
        (["--max-memory", "lots"], "500M"),
        (["--shard", "0/4"], "K from 1"),
        (["--background", "128"], "colour"),
        (["--format", "heic"], "HEIC"),
        *((["--pages", pages], "all, N or A-B") for pages in ["0", "3-2", "1,2", "2-", "-1", "last"]),
        *((["--range", values], "LOW,HIGH") for values in ["1", "2,1", "0,inf", "0,1,2"]),
        *((["--name", name], "inside the output folder") for name in ["../{stem}", "/tmp/a", "a//b", "{stem}/", ""]),
        (["--name", "{name}.png"], "{stem}, {size}, {page} and {ext}"),
        (["--name", "{stem}-{page}.png"], "--name needs a folder"),
        (["--effort", "10"], "1 to 9"),
        (["--trace", "in.png"], "trace.json"),
        (["--\x1b[2J"], "\\x1b[2J"),
    ],
)
def test_bad_arguments(arguments, saying):
    save("in.png")
    refused(*arguments, "in.png", "out.png", status=2, saying=saying)


def test_bad_operands():
    save("in.png")
    refused(status=2, saying="no input")
    refused("--gray", "in.png", status=2, saying="no output")
    refused("in.png", "out.png", "--quality", status=2, saying="needs a value")
    refused("in.png", "", status=2, saying="empty")
    refused("in.png", "out.heic", status=2, saying="HEIC")
    refused("--json", "in.png", "-", status=2, saying="standard output")
    refused("in.png", "in.png", "out.png", status=2, saying="need a folder")


def test_bad_files():
    whole = save("in.png", picture(200, 150)).read_bytes()
    Path("empty.png").touch()
    Path("cut.png").write_bytes(whole[: len(whole) // 2])
    Path("text.jpg").write_text("<html>404</html>")
    Path("out.png").write_bytes(b"an earlier result")
    refused("missing.png", "out.png", status=1, saying=["missing.png", "No such file"])
    refused("empty.png", "out.png", status=1, saying=["empty.png", "is empty"])
    refused("cut.png", "out.png", status=1, saying=["cut.png", "truncated", "--salvage"])
    refused("text.jpg", "out.png", status=1, saying=["text.jpg", "not an image"])
    refused("in.png", "missing/out.png", status=1, saying=["missing/out.png", "No such file"])
    refused("in.png", "/dev/full", status=1, saying=["/dev/full", "No space left"])


def as_ordinary_user():
    if os.geteuid() == 0:
        os.setgid(65534)
        os.setuid(65534)


def test_permissions_are_respected():
    Path("gpufilter").write_bytes(Path(command()[0]).read_bytes())  # where that user can reach it
    for name in ["in.png", "secret.png", "protected.png", "locked/old.png"]:
        save(name).chmod(0o644)
    for name, mode in [("gpufilter", 0o755), (".", 0o777), ("secret.png", 0), ("protected.png", 0o444)]:
        os.chmod(name, mode)
    os.chmod("locked", 0o555)
    for source, target in [("secret.png", "out.png"), ("in.png", "protected.png"), ("in.png", "locked/out.png")]:
        done = subprocess.run(["./gpufilter", source, target], capture_output=True, preexec_fn=as_ordinary_user)
        if done.returncode == 127 or b"LeakSanitizer" in done.stderr:
            pytest.skip("this build cannot run as another user here")
        assert done.returncode == 1 and b"Permission denied" in done.stderr
    assert not Path("out.png").exists() and os.listdir("locked") == ["old.png"]


def test_devices_and_a_demanded_gpu():
    save("in.png")
    hidden = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    assert run("devices", env=hidden).stdout.startswith(b"No GPU: ")
    refused("in.png", "out.png", backend="gpu", env=hidden, status=2, saying="--backend gpu")
    assert b"insufficient" not in run("devices").stdout
    assert BACKEND != "gpu" or re.match(rb"GPU 0: .+ GiB free, driver \d", run("devices").stdout)


def test_a_driver_that_is_too_old_gets_one_warning_with_the_remedy():
    if b"no CUDA code" in run("devices").stdout:
        pytest.skip("this build has no CUDA code")
    driver = b"int cuDriverGetVersion(int *version) { *version = 10020; return 0; } int cuInit(int flags) { return 0; }"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", "libcuda.so.1"], input=driver, check=True)
    old = {**os.environ, "LD_LIBRARY_PATH": f"{os.getcwd()}:{os.environ.get('LD_LIBRARY_PATH', '')}"}
    for name in "abc":
        save(f"in/{name}.png", picture(400, 300))
    # Slow enough for a GPU to be worth starting.
    message = run("--threads", 1, "--bilateral", "12,50", "in", "out", backend="auto", env=old).message
    assert message.count("warning") == 1 and "3 written" in message
    assert "supports CUDA 10.2" in message and "update the driver" in message
    assert run("--gray", "in/a.png", "a.png", backend="auto", env=old).message == ""


def test_reports():
    save("in.png")
    assert run("--gray", "in.png", "out.png").message == ""
    done = run("--gray", "-v", "--verify", "--stats", "--json", "--trace", "t.json", "in.png", "out.png")
    backend = "gpu" if BACKEND == "gpu" else "cpu"
    assert f"{backend} backend (" in done.message and "verified" in done.message
    assert re.search(r"^decode +\d+ +\d", done.message, re.MULTILINE)
    assert json.loads(done.stdout) == {
        **{"status": "written", "input": "in.png", "output": "out.png", "format": "png", "backend": backend},
        **{"width": 64, "height": 48, "channels": 1, "depth": 8, "bytes": Path("out.png").stat().st_size},
    }
    spans = {event["name"] for event in json.loads(Path("t.json").read_text()) if event["ph"] == "X"}
    assert spans >= {"decode", "encode", *(["copy in", "kernels", "copy out"] if backend == "gpu" else ["filter"])}


def test_help_has_short_groups_and_every_example_in_it_runs():
    page = run("--help").stdout.decode()
    assert max(group.count("\n") for group in page.split("\n\n")) <= 14 and max(map(len, page.splitlines())) <= 80
    save("in.jpg", picture(300, 260))
    filters = re.findall(r"^  --([a-z-]+)", page.split("Filters")[1].split("For the steps")[0], re.MULTILINE)
    assert sorted(filters) == sorted(
        re.findall(r'^    {{"([a-z-]+)"', (ROOT / "filters/registry.c").read_text(), re.MULTILINE)
    )
    for sample in ["logo.png", "look.cube"]:
        Path(sample).symlink_to(ROOT / "samples" / sample)
    for name in filters:
        example = re.search("Example: gpufilter (.*)", run("--help", name).stdout.decode())[1]
        subprocess.run(["sh", "-c", f'"$0" {example}', *command()], check=True)
        Path("out.png").unlink()
    for name in ["convolve", "median", "bilateral"]:
        assert b"hidden under transparent" in b" ".join(run("--help", name).stdout.split())
    refused("--help", "blurr", status=2, saying="did you mean blur?")
    assert re.fullmatch(rb"gpufilter \d+\.\d+\.\d+\n", run("--version").stdout)


def test_limits_name_their_flag():
    Path("bomb.png").write_bytes(raw_png(500000, 500000, 8, 2, [b"\0" * 9]))
    Path("interlaced.png").write_bytes(raw_png(30000, 30000, 8, 2, [b"\0" * 9], interlace=1))
    save("in.png")
    refused("bomb.png", "out.png", status=1, saying=["500000x500000", "--max-pixels"])
    refused("--max-memory", "256M", "interlaced.png", "out.png", status=1, saying="--max-memory")
    refused("--max-pixels", 64 * 48 - 1, "in.png", "out.png", status=1, saying="--max-pixels")
    run("--max-pixels", 64 * 48, "in.png", "out.png")
    write_pam("wide.pam", noise(70000, 1))
    refused("wide.pam", "out.jpg", status=1, saying="too large for JPEG")


@pytest.mark.parametrize("width, height", [(1, 1), (1, 300000), (300000, 1)])
def test_extreme_shapes(width, height):
    samples = noise(width, height)
    run(write_pam("in.pam", samples), "in.png")
    assert_near(filtered("in.png", "--convolve", "0,0,0;0,1,0;0,0,0", "--verify"), samples)


@pytest.mark.skipif(SANITIZED, reason="sanitizers need terabytes of address space")
@pytest.mark.parametrize("extension", ["jpg", "png", "tiff", "webp"])
def test_running_out_of_memory_inside_any_library_loses_nothing(extension):
    save(f"in.{extension}", picture(1200, 900), progressive=True)
    arguments = ["--backend", "cpu", "--threads", 2, "--blur", 1, f"in.{extension}", f"out.{extension}"]
    run(*arguments)
    before = tree()
    outcomes = set()
    for megabytes in range(20, 140, 3):

        def cap(limit=megabytes << 20):
            resource.setrlimit(resource.RLIMIT_AS, (limit, limit))

        done = subprocess.run(command(*arguments), capture_output=True, preexec_fn=cap)
        assert done.returncode in (0, 127) or (done.returncode == 1 and b"memory" in done.stderr), done
        assert tree() == before
        outcomes.add(done.returncode)
    assert {0, 1} <= outcomes


@pytest.mark.skipif(SANITIZED, reason="sanitizers need terabytes of address space")
def test_barely_enough_memory_to_be_loaded_is_no_crash():
    """The CUDA runtime starts before main, and does not check its allocations."""

    def status(kilobytes):
        capped = ["prlimit", f"--as={kilobytes << 10}", *command("--version")]
        return subprocess.run(capped, capture_output=True).returncode

    least = bisect.bisect(range(1 << 18), False, key=lambda kilobytes: status(kilobytes) == 0)
    assert {status(kilobytes) for kilobytes in range(least - 1600, least, 16)} == {1, 127}


@pytest.mark.skipif(SANITIZED or UNOPTIMISED, reason="too slow in this build")
def test_offsets_past_two_gigabytes():
    """One tile holds the whole of a sparse file, whose last row alone is marked."""
    width, height, last_row = 50000, 44000, bytes(range(250)) * 200
    with open("in.pgm", "wb") as file:
        file.write(b"P5 %d %d 255\n" % (width, height))
        file.seek(width * (height - 1), os.SEEK_CUR)
        file.write(last_row)
    run("--max-memory", "6G", "--tile-rows", height, "--convolve", "0;0;1", "in.pgm", "out.pgm")
    with open("out.pgm", "rb") as file:
        file.seek(-3 * width, os.SEEK_END)
        assert_near(np.frombuffer(file.read(), np.uint8), np.frombuffer(bytes(width) + 2 * last_row, np.uint8))
    os.unlink("in.pgm")
    os.unlink("out.pgm")


def test_the_help_lists_the_formats_that_the_library_writes():
    listed = run("--format", "nothing", "a", "b", status=2).message.partition("use ")[2].strip()
    names = set(re.split(", | or ", listed))
    assert "jpeg" in names and names <= set(
        re.search("--format NAME,... +(.*)", run("--help").stdout.decode())[1].split()
    )


def test_standard_input_is_consumed_even_from_a_file():
    with open("in.png", "w+b") as source:
        Image.new("L", (4, 4)).save(source, "png")
        source.seek(0)
        run("-", "out.png", stdin=source)
        assert source.read() == b""
