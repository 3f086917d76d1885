"""The package, `make install`, `pip install`, and the C samples against what they install."""

import contextlib
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from tool import ROOT, pillow_samples, run

PHOTO = ROOT / "samples/harbour.jpg"


def shell(line, **environment):
    done = subprocess.run(["bash", "-c", line], env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def needs(program):
    if not shutil.which(program):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {program}")


def expect_the_main_job(program):
    shell(f"'{program}' --gray '{PHOTO}' out.png")
    assert (pillow_samples("out.png") == pillow_samples(Image.open(PHOTO).convert("L"))).all()


@pytest.fixture
def installed(package_root, library_folder, monkeypatch):
    monkeypatch.setenv("PKG_CONFIG_PATH", str(library_folder / "pkgconfig"))
    monkeypatch.setenv("CPATH", str(package_root / "usr/include"))
    monkeypatch.setenv("LIBRARY_PATH", str(library_folder))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(library_folder))


def test_the_package_runs_and_names_what_it_needs(package_root):
    expect_the_main_job(package_root / "usr/bin/gpufilter")
    assert re.search("^Depends: .*libjpeg.*libpng", (package_root / "DEBIAN/control").read_text(), re.MULTILINE)
    assert "Independent JPEG Group" in (package_root / "usr/share/doc/gpufilter/copyright").read_text()


# Unoptimised, and with no kernels and few formats, to be quick: the package has the rest.
QUICK_BUILD = {"WITHOUT": "cuda avx webp tiff gif heic avif jxl", "CFLAGS": "-O0", "MAKEFLAGS": "-j4"}


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    folder = tmp_path_factory.mktemp("clone") / "gpufilter"
    shell(f"git clone -q 'file://{ROOT}' '{folder}'")
    return folder


@contextlib.contextmanager
def out_of_sight(folder):
    moved = folder.rename(folder.with_name("moved"))
    try:
        yield
    finally:
        moved.rename(folder)


def test_pip_installs_the_package_and_the_command(clone, monkeypatch):
    monkeypatch.delenv("GPUFILTER_LIBRARY", raising=False)
    shell(f"python3 -m venv clean && clean/bin/pip install -q '{clone}'", **QUICK_BUILD)
    use = f"import gpufilter as gf; open('out.png', 'wb').write(gf.convert('{PHOTO}', '--flop', format='png'))"
    with out_of_sight(clone):
        expect_the_main_job("clean/bin/gpufilter")
        shell(f'clean/bin/python -c "{use}"')
    assert (pillow_samples("out.png") == pillow_samples(PHOTO)[:, ::-1]).all()
    assert list(Path("clean").glob("lib/*/site-packages/gpufilter/py.typed"))


def test_a_clone_installs_runs_and_uninstalls(clone):
    prefix = Path("prefix").resolve()
    shell(f"make -C '{clone}' install PREFIX='{prefix}'", **QUICK_BUILD)
    with out_of_sight(clone):
        expect_the_main_job(prefix / "bin/gpufilter")
    shell(
        f"cc '{ROOT}/samples/c/thumbnail.c' $(pkg-config --cflags --libs gpufilter)",
        PKG_CONFIG_PATH=f"{prefix}/lib/pkgconfig",
    )
    shell(f"make -C '{clone}' uninstall PREFIX='{prefix}'", **QUICK_BUILD)
    assert [path for path in prefix.rglob("*") if not path.is_dir()] == []


def test_only_the_headers_functions_are_exported(package_root, library_folder):
    declared = set(re.findall(r"\b(gpufilter_\w+)\(", (package_root / "usr/include/gpufilter.h").read_text()))
    shared = shell(f"nm -D --defined-only -j {library_folder}/libgpufilter.so").split()
    assert set(shared) - {"GPUFILTER_1"} == {f"{name}@@GPUFILTER_1" for name in declared}
    assert set(shell(f"nm -g --defined-only -j {library_folder}/libgpufilter.a").split()) - {"gpufilter.o:"} == declared
    assert "libgpufilter.so.1" in shell(f"objdump -p {library_folder}/libgpufilter.so | grep SONAME")
    used = set(shell(f"nm -u -j {library_folder}/libgpufilter.a").split())
    assert not used & {"printf", "puts", "stdout", "stderr", "exit", "_exit", "abort", "signal", "sigaction"}


def test_the_c_sample_links_both_ways_and_the_header_is_c99_and_cpp(installed):
    strict = "-Wall -Wextra -pedantic -Werror"
    shell(f"echo '#include <gpufilter.h>' | c++ -std=c++11 {strict} -x c++ -fsyntax-only -")
    build = f"cc -std=c99 {strict} '{ROOT}/samples/c/thumbnail.c' -o thumbnail"
    for libraries in [
        "$(pkg-config --libs gpufilter)",
        "$(pkg-config --static --libs gpufilter | sed s/-lgpufilter/-l:libgpufilter.a/)",
    ]:
        assert shell(f"{build} {libraries} && ./thumbnail '{PHOTO}' small.jpg").startswith("320x")
        assert Image.open("small.jpg").width == 320


def test_the_batch_sample_gives_what_the_command_does(installed):
    shell(f"cc -std=c11 -Wall -Wextra -pedantic -Werror '{ROOT}/samples/c/sizes.c' $(pkg-config --libs gpufilter)")
    assert "missing.jpg: cannot open" in shell(f"! ./a.out missing.jpg '{PHOTO}' 2>&1")
    for width in 160, 320:
        assert Path(f"2-{width}.jpg").read_bytes() == run("--resize", f"{width}x", PHOTO, "-").stdout


def test_the_tensor_sample_gives_the_pillow_routes_first_value(installed):
    shell(f"cc -std=c11 -Wall -Wextra -pedantic -Werror '{ROOT}/samples/c/tensor.c' $(pkg-config --libs gpufilter)")
    said = shell(f"! ./a.out missing.jpg '{PHOTO}' 2>&1")
    photo = Image.open(PHOTO)
    width = int(256 * photo.width / photo.height)
    red = photo.resize((width, 256), Image.BILINEAR).getpixel((round((width - 224) / 2), 16))[0]
    expected = (np.float32(red) / np.float32(255) - np.float32(0.485)) / np.float32(0.229)
    assert "missing.jpg: cannot open" in said and f"{PHOTO}: {expected:.9g}\n" in said


def test_the_manual_and_completions_know_every_filter_and_option(package_root):
    needs("man")
    needs("zsh")
    names = set(re.findall(r"^  (?:-., )?(--[a-z-]+)", run("--help").stdout.decode(), re.MULTILINE))
    share = package_root / "usr/share"
    manual = shell(f"man --warnings -l {share}/man/man1/gpufilter.1.gz 2>&1", MANWIDTH="200", LC_ALL="C")
    assert names <= set(re.findall(r"--[a-z-]+", manual)) and "warning:" not in manual

    def completed(*words):
        setup = f"source {share}/bash-completion/completions/gpufilter; COMP_WORDS=(gpufilter {' '.join(words)})"
        call = f"COMP_CWORD={len(words)}; _gpufilter gpufilter {words[-1]} {('gpufilter', *words)[-2]}"
        return set(shell(f'{setup}; {call}; echo "${{COMPREPLY[@]}}"').split())

    assert completed("--") == names
    assert completed("--border", "m") == {"mirror"} and completed("diff", "--to") == {"--tolerance"}
    offered = shell(f"zsh -c '_arguments() {{ print -rl -- $@ }}; source {share}/zsh/vendor-completions/_gpufilter'")
    assert set(re.findall(r"^\*(--[a-z-]+)", offered, re.MULTILINE)) == names
