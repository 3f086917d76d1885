"""The wheel, in an environment that has only NumPy besides."""

import functools
import os
import re
import signal
import subprocess
import zipfile
import zlib
from pathlib import Path

import pytest
from PIL import Image
from test_installed import PHOTO, expect_the_main_job, needs, shell
from tool import ROOT, filtered, noise, picture, pillow_samples, png_chunk, raw_png

# manylinux leaves zlib to the system, and Python itself may load Expat and liblzma.
CODECS = "jpeg|png|tiff|webp|sharpyuv|lcms|deflate|isal|Lerc|zstd|jbig|gpufilter|gif|avif|aom|dav1d"


def codecs_in(listing):
    return {Path(path).resolve() for path in re.findall(rf"/\S*/lib(?:{CODECS})[^/\s]*\.so\S*", listing)}


@pytest.fixture(scope="module")
def wheel(portable):
    (path,) = portable.glob("gpufilter-*-py3-none-manylinux_2_28_x86_64.whl")
    return path


@pytest.fixture(scope="module")
def home(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel") / "with space"
    shell(f"python3 -m venv --without-pip '{folder}'")
    shell(f"'{ROOT}/build/kit/tools/bin/pip' --python '{folder}/bin/python' install -q --no-compile '{wheel}'")
    return folder


@pytest.fixture(autouse=True)
def nothing_else(monkeypatch):
    for name in "GPUFILTER_LIBRARY", "LD_LIBRARY_PATH", "PYTHONPATH":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


def test_it_needs_only_numpy(home):
    assert {path.name.split("-")[0] for path in home.glob("lib/*/site-packages/*.dist-info")} == {"gpufilter", "numpy"}


def test_the_package_uses_its_own_codecs(home):
    Path("use.py").write_text(f"""
import gpufilter as gf
small = gf.convert({str(PHOTO)!r}, "--resize 16x16", format="png")
for form in "gif", "avif":
    assert (gf.load(gf.convert(small, format=form, lossless=True)) == gf.load(small)).all()
for form in "png", "tiff", "webp":
    open("out." + form, "wb").write(gf.convert({str(PHOTO)!r}, "--flop", format=form, lossless=form == "webp"))
    assert (gf.load("out." + form)[:, ::-1] == gf.load({str(PHOTO)!r})).all()
print(open("/proc/self/maps").read().replace({str(home)!r}, "/home"))
""")
    loaded = codecs_in(shell(f"'{home}/bin/python' use.py"))
    assert len(loaded) > 10 and all(path.is_relative_to("/home/lib") for path in loaded)
    for form in "png", "tiff", "webp":
        assert (pillow_samples(f"out.{form}") == pillow_samples(PHOTO)[:, ::-1]).all()


def test_shards_come_from_the_systems_libarchive(home):
    picture().save("a.png")
    shell(f"tar -c a.png | '{home}/bin/gpufilter' --format bmp - - | tar -x")
    assert (pillow_samples("a.bmp") == pillow_samples("a.png")).all()


def test_the_assertion_finds_the_command_for_its_report(home):
    picture().save("stored.png")
    use = f"from gpufilter.testing import assert_image_matches as matches; matches('{PHOTO}', 'stored.png')"
    shell(f"""! '{home}/bin/python' -c "{use}" """)
    assert len(list(Path("gpufilter-reports").glob("*.html"))) == 1


def test_heic_and_jpeg_xl_come_from_the_system(home):
    needs("heif-enc")
    picture().save("in.png")
    shell(f"heif-enc -o in.heic in.png && '{home}/bin/gpufilter' --lossless in.heic out.jxl")
    assert (filtered("out.jxl") == filtered("in.heic")).all()
    shell(f"'{home}/bin/gpufilter' diff in.heic out.jxl")


def test_the_command_uses_its_own_codecs_and_gives_the_same_pixels(home):
    expect_the_main_job(home / "bin/gpufilter")
    chain = ["--resize", "50%", "--blur", "2"]
    shell(f"'{home}/bin/gpufilter' {' '.join(chain)} - out.png <'{PHOTO}'")
    assert (pillow_samples(Image.open("out.png")) == filtered(PHOTO, *chain)).all()
    loaded = codecs_in(shell(f"ldd '{home}'/lib/*/site-packages/gpufilter/gpufilter").replace(str(home), "/home"))
    assert len(loaded) > 10 and all(path.is_relative_to("/home/lib") for path in loaded)


def test_the_command_passes_on_statuses_and_signals(home):
    program = home / "bin/gpufilter"
    assert subprocess.run([program, "--unknown"], capture_output=True).returncode == 2
    heed = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores it
    with subprocess.Popen([program, "-", "out.png"], stdin=subprocess.PIPE, preexec_fn=heed) as waiting:
        # More than a pipe holds, so the command itself has begun to read.
        waiting.stdin.write(PHOTO.read_bytes()[:-1000])
        waiting.stdin.flush()
        waiting.send_signal(signal.SIGINT)
        assert waiting.wait(60) == -signal.SIGINT
    reader, writer = os.pipe()
    os.close(reader)
    assert subprocess.run([program, "--help"], stdout=writer).returncode == -signal.SIGPIPE
    os.close(writer)


def test_it_has_the_kernels_once_if_the_package_has_them(wheel, package_root):
    with zipfile.ZipFile(wheel) as archive:
        with_kernels = [name for name in archive.namelist() if b".nv_fatbin" in archive.read(name)]
    expected = b".nv_fatbin" in (package_root / "usr/bin/gpufilter").read_bytes()
    assert with_kernels == (["gpufilter/libgpufilter.so.1"] if expected else [])


def test_every_bundled_library_has_its_licence(wheel):
    packages = {
        "isal": "isa-l",
        "png16": "libpng",
        "sharpyuv": "libwebp",
        "webpmux": "libwebp",
        "webpdemux": "libwebp",
        "SvtAv1Enc": "svt-av1",
    }
    with zipfile.ZipFile(wheel) as archive:
        names = "\n".join(archive.namelist())
    licensed = " ".join(re.findall(r"^gpufilter/licences/(.+)/.+", names, re.MULTILINE))
    bundled = re.findall(r"^gpufilter\.libs/lib(\w+)", names, re.MULTILINE)
    assert "tiff" in bundled
    assert [name for name in [*bundled, "expat", "cudart"] if packages.get(name, name.lower()) not in licensed] == []


# Later versions of ISA-L, such as the wheel's, read ahead further than Debian's.
def test_a_png_may_end_its_stream_at_any_place_in_its_chunks(home):
    samples = noise()
    stream = zlib.compress(b"".join(b"\0" + row.tobytes() for row in samples)) + bytes(12)
    start = raw_png(24, 16, 8, 2, [])[:33]
    for size in range(1, 20):
        chunks = [png_chunk(b"IDAT", stream[at : at + size]) for at in range(0, len(stream), size)]
        Path(f"{size}.png").write_bytes(start + b"".join(chunks) + png_chunk(b"IEND", b""))
    shell(f"'{home}/bin/gpufilter' --format ppm *.png out")
    assert [(pillow_samples(path) == samples).all() for path in Path("out").iterdir()] == [True] * 19
