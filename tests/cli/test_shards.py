"""Tar shards."""

import gzip
import io
import json
import os
import signal
import socket
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from parts import encoded
from PIL import Image
from tool import BACKEND, SANITIZED, command, noise, picture, refused, run, tree

JOB = ("--resize", "20x20!", "--format", "jpeg")


def shard(path, members, format=tarfile.PAX_FORMAT):
    """A member is a name and its bytes, or a name and the fields of its header."""
    Path(path).parent.mkdir(exist_ok=True)
    with tarfile.open(path, "w", format=format) as archive:
        for name, content in members:
            header, is_file = tarfile.TarInfo(name), isinstance(content, bytes)
            header.mtime, header.uname, header.mode = 1700000000, "pat", 0o640
            for field, value in ({"size": len(content)} if is_file else content).items():
                setattr(header, field, value)
            archive.addfile(header, io.BytesIO(content) if is_file else None)
    return Path(path)


def samples(count, first=0):
    for number in range(first, first + count):
        kind = "png" if number % 3 == 0 else "jpg"
        image = picture(30 + number * 37 % 200, 40, number)
        yield f"{number:03}.{kind}", encoded("PNG" if kind == "png" else "JPEG", image)
        yield f"{number:03}.cls", b"%d" % number


def skip_without_libarchive():
    """For tests that do not go through `run`, which does this itself."""
    run("-", "-", "--backend", "cpu", input=shard("in.tar", samples(1)).read_bytes())


def members_of(path):
    with tarfile.open(path) as archive:
        return [(member.name, archive.extractfile(member).read() if member.isfile() else None) for member in archive]


def names_in(path):
    return [name for name, _ in members_of(path)]


def test_images_are_filtered_as_files_are_and_the_rest_is_copied_in_order():
    members = list(samples(40))
    Path("files").mkdir()
    for name, data in members:
        Path("files", name).write_bytes(data)
    run(*JOB, "files", "small")
    line = json.loads(run(*JOB, "--json", shard("in.tar", members), "out.tar").stdout)
    expected = [(name.replace(".png", ".jpg"), data) for name, data in members]
    assert members_of("out.tar") == [(name, tree("small").get(name, data)) for name, data in expected]
    assert (line["images"], line["members"], line["bytes"]) == (40, 80, Path("out.tar").stat().st_size)
    with tarfile.open("out.tar") as archive:
        assert {(member.mtime, member.uname, member.mode) for member in archive} == {(1700000000, "pat", 0o640)}
    run("--flop", "in.tar", "same.tar")
    assert names_in("same.tar") == names_in("in.tar") and members_of("same.tar")[0][1].startswith(b"\x89PNG")


def test_the_bytes_are_the_same_however_it_runs():
    data = shard("in.tar", samples(60)).read_bytes()
    run(*JOB, "in.tar", "out.tar", backend="cpu")
    expected = Path("out.tar").read_bytes()
    for options in ["--threads 1", "--threads 7 --max-memory 4M", "--gpu all", "--gpu 0,0 --max-gpu-memory 200M"]:
        assert run(*JOB, *options.split(), "in.tar", "-").stdout == expected
    assert run(*JOB, "-", "-", input=data).stdout == expected
    with open("in.tar", "rb") as file:
        assert run(*JOB, "-", "-", stdin=file).stdout == expected
    ours, theirs = socket.socketpair()
    with ours, theirs, subprocess.Popen(command(*JOB, "-", "-"), stdin=theirs, stdout=subprocess.PIPE) as process:
        ours.sendall(data)
        ours.shutdown(socket.SHUT_WR)
        assert process.stdout.read() == expected
    assert run("--flop", "-", "-", input=b"P5 1 1 255 x").stdout.endswith(b"x")
    assert run(*JOB, "/dev/stdin", "-", input=data).stdout == expected
    run("--format", "png", "-", "image.tar", input=encoded())
    assert Path("image.tar").read_bytes().startswith(b"\x89PNG")


@pytest.mark.skipif(BACKEND != "gpu", reason="needs a GPU")
def test_a_gpu_does_all_of_it():
    shard("in.tar", [(f"{number}.jpg", encoded("JPEG", picture(500, 375, number))) for number in range(300)])
    assert run(*JOB, "--decode", "gpu", "--stats", "in.tar", "out.tar").message.count("300 on the GPU, 0 on") == 3


@pytest.mark.parametrize("format", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
def test_names_folders_and_links(format):
    image = encoded("PNG")
    names = ["../up", "/root", "v1.2/x", "long" * 90 + "/x", "cafe\u0301", "caf\xe9", os.fsdecode(b"\xff\n")]
    members = [("folder.png", {"type": tarfile.DIRTYPE}), *((f"{name}.seg.png", image) for name in names)]
    members += [
        ("._a.png", b"AppleDouble"),
        ("README", b""),
        ("b.txt", {"type": tarfile.SYMTYPE, "linkname": "README"}),
    ]
    for kind in [tarfile.SYMTYPE, tarfile.LNKTYPE]:
        members += [(f"{kind[0]}.cls", b"1"), (f"{kind[0]}.png", {"type": kind, "linkname": "v1.2/x.seg.png"})]
    os.mkdir("inner")
    shard("inner/in.tar", members, format)
    message = run(*JOB, "in.tar", "out.tar", status=1, cwd="inner").message
    assert message.count("it is a link") == 2 and set(tree()) == {"inner/in.tar", "inner/out.tar"}
    kept = ["folder.png", *(f"{name}.seg.jpg" for name in names), "._a.png", "README", "b.txt"]
    assert names_in("inner/out.tar") == kept


def test_a_bad_image_takes_its_sample_out():
    members = [
        *samples(2),
        ("x.cls", b"1"),
        ("._x.jpg", b"kept"),
        ("x.jpg", encoded()[:-300]),
        ("x.png", encoded("PNG")),
    ]
    members += [("empty\x1b.jpg", b""), *samples(1, 2)]
    done = run("--json", "--flop", shard("in/a.tar", members), "out/", status=1)
    assert names_in("out/a.tar") == [name for name, _ in members if not name.startswith(("x.", "empty"))]
    *failures, total = map(json.loads, done.stdout.splitlines())
    assert {(line["status"], line["member"]) for line in failures} == {("failed", "x.jpg"), ("failed", "empty\x1b.jpg")}
    assert (total["status"], total["failed_samples"]) == ("written", 2)
    assert "in/a.tar: empty\\x1B.jpg: the file is empty".lower() in done.message.lower()
    assert "1 written with 3 images, 2 samples left out" in done.message or BACKEND == "gpu"


def test_names_that_would_collide_and_samples_past_the_limit():
    crowd = [(f"c.{number}", b"") for number in range(10001)]
    shard("in.tar", [("a.JPG", encoded()), ("a.png", encoded("PNG")), ("b.jpg", encoded()), *crowd], tarfile.GNU_FORMAT)
    assert "a.png: it would have the same name as a.JPG" in run(*JOB, "in.tar", "out.tar", status=1).message
    assert names_in("out.tar") == ["b.jpg"]
    done = run(*JOB, "--keep-extension", "in.tar", "out.tar", status=1)
    assert "c.10000: a sample may have 10000 members" in done.message
    assert names_in("out.tar") == ["a.JPG.jpg", "a.png.jpg", "b.jpg.jpg"]


def test_what_another_try_could_mend_fails_the_shard():
    large = encoded("JPEG", Image.new("RGB", (2000, 2000)), progressive=True)
    for member in [("b.npy", bytes(3 << 20)), ("b.jpg", large)]:
        shard("in.tar", [*samples(2), member])
        refused(
            *JOB,
            "--max-memory",
            "8M",
            "in.tar",
            "out.tar",
            status=1,
            saying=[member[0], "raise --max-memory"],
            backend="cpu",
        )
    run(*JOB, "--max-pixels", "1000000", "in.tar", "out.tar", status=1)
    assert len(names_in("out.tar")) == 4
    assert "none of its images" in run(*JOB, "--max-pixels", "10", "in.tar", "none.tar", status=1).message
    assert not os.path.exists("none.tar")


def test_a_sparse_member_keeps_its_holes():
    Path("a.bin").write_bytes(b"start")
    os.truncate("a.bin", 100_000)
    subprocess.run(["tar", "--sparse", "-cf", "in.tar", "a.bin"], check=True)
    run("in.tar", "out.tar")
    assert members_of("out.tar") == [("a.bin", Path("a.bin").read_bytes())]


def test_losses_are_counted():
    shard("in.tar", [(f"{number}.png", encoded("PNG", Image.fromarray(noise(channels=4)))) for number in range(3)])
    assert run(*JOB, "in.tar", "out.tar").message == "gpufilter: warning: 3 images lost their alpha, as in in.tar\n"
    assert run("--format", "bmp", "--colors", "9", "in.tar", "out.tar").message.count("ignores it") == 1


def test_a_damaged_shard_fails_alone_with_no_output():
    whole = shard("good.tar", samples(4), tarfile.GNU_FORMAT).read_bytes()
    with tarfile.open("good.tar") as archive:
        offsets = [member.offset for member in archive]
    third, end = offsets[2], offsets[-1] + 1024
    cases = [(whole[:cut], "truncated") for cut in [third, third + 100, third + 600, end - 100, end, end + 100]]
    cases += [(whole[:third] + b"x" + whole[third + 1 :], "damaged"), (whole + whole, "follows its end")]
    cases += [(whole[:third] + bytes(1024) + whole[third + 1024 :], "follows its end")]
    cases += [(b"", "empty"), (gzip.compress(whole), "gzip -dc"), (b"<html>" * 200, "not a tar file")]
    for data, saying in cases:
        Path("bad.tar").write_bytes(data)
        assert saying in run(*JOB, "bad.tar", "good.tar", "out/", status=1).message
        assert os.listdir("out") == ["good.tar"]
        refused(*JOB, "-", "piped.tar", input=data, status=1, saying=["standard input", saying])
    done = run(*JOB, "-", "-", input=whole[:third], status=1)
    assert done.stdout == b"" and "standard input" in done.message
    run(*JOB, shard("none.tar", []), "out/")
    assert names_in("out/none.tar") == []


def test_skipping_and_sharing_go_by_shard():
    paths = [shard(f"in/{number}.tar", samples(2, number)) for number in range(8)]
    assert run(*JOB, "--dry-run", *paths, "out").stdout.count(b".tar -> out/") == 8 and not os.path.exists("out")
    run(*JOB, "--shard", "1/2", *paths, "out")
    first = len(os.listdir("out"))
    assert 0 < first < 8
    assert f"{first} already done" in run(*JOB, "--skip-existing", *paths, "out").message
    Path("list").write_text("\n".join(map(str, paths)))
    run(*JOB, "--files-from", "list", "again")
    assert tree("again") == tree("out")


def test_what_a_shard_cannot_do():
    shard("in.tar", samples(1))
    for arguments, saying in [
        ("in.tar in.tar", "never replaced"),
        ("--in-place in.tar", "never replaced"),
        ("in.tar .", "never replaced"),
        ("in.tar out.tar.gz", "uncompressed"),
        ("in.tar out.png", "output is a shard"),
        ("in.tar in.tar out.tar", "named like a file"),
        ("--sizes 10,20 in.tar out", "one size"),
        ("--format png,jpeg in.tar out", "one format"),
        (". out", "FOLDER/*.tar"),
        ("--gpu 0, in.tar out.tar", "a list such as"),
    ]:
        refused(*arguments.split(), status=2, saying=saying)


def test_a_signal_leaves_no_output():
    skip_without_libarchive()
    data = shard("in.tar", [*samples(9), ("filler.bin", bytes(4 << 20))]).read_bytes()
    with subprocess.Popen(command(*JOB, "-", "out.tar"), stdin=subprocess.PIPE) as process:
        process.stdin.write(data[: 3 << 20])
        process.stdin.flush()
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    assert os.listdir() == ["in.tar"]


@pytest.mark.skipif(SANITIZED or BACKEND == "gpu", reason="a sanitizer or CUDA has memory of its own")
@pytest.mark.parametrize(
    ("job", "count", "filler"), [(JOB, 1000, 100_000), (("--pad", "700x700", "--format", "bmp"), 80, 0)]
)
def test_memory_does_not_grow_with_the_shard(job, count, filler):
    skip_without_libarchive()
    members = [("jpg", encoded()), ("bin", bytes(filler))]
    shard("in.tar", ((f"{number}.{kind}", data) for number in range(count) for kind, data in members))
    script = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    script += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10)"
    arguments = command(*job, "--backend", "cpu", "--threads", "4", "--max-memory", "32M", "in.tar", "out.tar")
    assert int(subprocess.check_output([sys.executable, "-c", script, *arguments])) <= 32 + 20
