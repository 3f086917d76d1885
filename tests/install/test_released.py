"""Programs written for a release keep working, and its pixels stay. freeze_release.py records a release."""

import re
import runpy
import shlex
from pathlib import Path

import pytest
from freeze_release import THUMBNAIL, describe, describe_pixels
from test_installed import needs, shell
from tool import ROOT, filtered, pillow_samples, run


@pytest.fixture(scope="module")
def pixels(release):
    """By image, format and arguments."""
    rows = (line.split("\t") for line in (release / "pixels.tsv").read_text().splitlines())
    return {tuple(case): description for *case, description in rows}


@pytest.fixture
def upgraded(sources, library_folder, monkeypatch):
    """The released header with the new library."""
    Path("gpufilter.pc").write_text(
        f"Name: gpufilter\nDescription:\nVersion: 0\nCflags: -I{sources}/include\nLibs: -L{library_folder} -lgpufilter"
    )
    monkeypatch.setenv("PKG_CONFIG_PATH", str(Path.cwd()))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(library_folder))
    monkeypatch.setenv("GPUFILTER_LIBRARY", str(library_folder / "libgpufilter.so.1"))


class Header:
    """The declarations of the gpufilter.h in a folder."""

    def __init__(self, folder):
        self.folder = folder
        text = re.sub(r"/\*.*?\*/|//[^\n]*|^#[^\n]*", "", (folder / "gpufilter.h").read_text(), flags=re.S | re.M)
        self.prototypes = {match[1]: match[0] for match in re.finditer(r"^\w[\w *]*\b(\w+)\([^;]*;", text, re.M)}
        self.enums = dict(re.findall(r"enum (\w+) {(.*?)}", text, re.S))
        self.structs = dict(re.findall(r"struct (\w+) {(.*?)}", text, re.S))
        # What these patterns miss would go unchecked.
        assert set(self.prototypes) == set(re.findall(r"\b(gpufilter_\w+)\(", text))
        assert len(self.enums) + len(self.structs) == text.count("{") - text.count('extern "C" {')

    def fields(self, struct):
        body = re.sub(r"\(\*(\w+)\)\([^)]*\)", r"\1", self.structs[struct])
        return re.findall(r"(\w+)(?:\[\w+\])*\s*[,;]", body)

    def growing(self):
        return [struct for struct in self.structs if self.fields(struct)[0] == "size"]

    def layout(self, compiled_with):
        """The value of each of its constants, sizes and offsets under the header `compiled_with`."""
        terms = [f"sizeof({name})" for name in [*self.enums, *self.structs]]
        terms += re.findall(r"\bGPUFILTER_\w+", "".join(self.enums.values()))
        for struct in self.structs:
            for field in self.fields(struct):
                terms += [f"offsetof({struct}, {field})", f"sizeof((({struct} *)0)->{field})"]
        prints = "\n".join(f'printf("%lld\\n", (long long){term});' for term in terms)
        compiled_with.compile(f"#include <stdio.h>\nint main(void) {{\n{prints}\n}}", "-o layout")
        return dict(zip(terms, map(int, shell("./layout").split()), strict=True))

    def compile(self, code, flags):
        Path("generated.c").write_text(f"#include <gpufilter.h>\n{code}\n")
        shell(f"cc -std=c11 -I'{self.folder}' generated.c {flags}")


@pytest.fixture
def old(sources):
    return Header(sources / "include")


@pytest.fixture
def new(package_root):
    return Header(package_root / "usr/include")


def test_functions_are_exported_under_their_version(old, sources, library_folder):
    version = (sources / "packaging/exports.map").read_text().split()[0]
    exported = shell(f"nm -D --defined-only -j '{library_folder}/libgpufilter.so.1'").replace("@@", "@").split()
    assert {f"{name}@{version}" for name in old.prototypes} - set(exported) == set()


def test_functions_and_fields_keep_their_types(old, new):
    assert set(old.prototypes) - set(new.prototypes) == set()
    # C refuses a second declaration with another type.
    lines = [*old.prototypes.values()]
    for struct, body in old.structs.items():
        lines.append(f"typedef struct {{{body}}} old_{struct};")
        for field in old.fields(struct):
            lines += [f"extern __typeof__((({s} *)0)->{field}) {struct}__{field};" for s in [struct, f"old_{struct}"]]
    new.compile("\n".join(lines), "-fsyntax-only")


def test_constants_and_fields_stay_and_only_structs_with_a_size_grow(old, new):
    before, after = old.layout(old), old.layout(new)
    for size in (f"sizeof({struct})" for struct in old.growing()):
        assert after.pop(size) >= before.pop(size), size
    assert after == before


def test_no_new_input_lies_in_released_padding(old, new):
    """An old caller's padding is within its `size`, and may hold anything."""
    before, after = old.layout(old), new.layout(new)
    for struct in old.growing():
        if any(f"const {struct} *" in prototype for prototype in old.prototypes.values()):
            for field in set(new.fields(struct)) - set(old.fields(struct)):
                assert after[f"offsetof({struct}, {field})"] >= before[f"sizeof({struct})"], f"{struct}.{field}"


def test_nothing_is_touched_beyond_released_structs(old, sources, upgraded):
    caller = ROOT / "tests/install/guarded_caller.c"
    assert set(old.growing()) - set(re.findall(r"SIZED\((\w+)", caller.read_text())) == set(), f"add to {caller}"
    shell(f"cc '{caller}' $(pkg-config --cflags --libs gpufilter) -o caller")
    shell(f"./caller '{sources}/samples/logo.png'", CUDA_VISIBLE_DEVICES="")


def test_the_c_sample(sources, pixels, upgraded):
    shell(f"cc '{sources}/samples/c/thumbnail.c' $(pkg-config --cflags --libs gpufilter) -o thumbnail")
    assert shell(f"./thumbnail '{sources}/samples/harbour.jpg' small.png").startswith("320x213 on the ")
    assert describe(pillow_samples("small.png")) == pixels["harbour.jpg", "pam", THUMBNAIL]


def test_the_python_sample(sources, pixels, upgraded):
    binding = runpy.run_path(sources / "samples/python/gpufilter.py")
    logo = filtered(sources / "samples/logo.png")
    with binding["Context"]() as context:
        for chain in ["--blur 2", "--gray", "--resize 40%"]:
            assert describe(context.run(chain, logo)) == pixels["logo.png", "pam", chain]
        with pytest.raises(binding["Error"], match="SIGMA"):
            context.run("--blur x", logo)


def test_the_java_sample(sources, upgraded):
    needs("javac")
    shell(f"make -s -C '{sources}/samples/java' OUT=\"$PWD\"", MAKEFLAGS="")
    # The demo is a slow benchmark, and reaches less of the binding than this.
    shell(f"javac -cp . -d . '{sources}/tests/install/BindingTest.java'")
    test = f"java -ea -Djava.library.path=. BindingTest '{sources}/samples/harbour.jpg'"
    assert shell(test, CUDA_VISIBLE_DEVICES="") == "passed\n"


# By format, so that a build without one skips only that.
@pytest.mark.parametrize("forms", ["tiff", "webp", "others"])
def test_pixels_stay(sources, pixels, forms):
    expected = {
        case: pixels[case] for case in pixels if forms == (case[1] if case[1] in ("tiff", "webp") else "others")
    }
    actual = {case: describe_pixels(lambda *a: run(*a).stdout, sources / "samples", *case) for case in expected}
    assert expected and actual == expected


def test_flags_are_accepted(release):
    # --version ends the command once its flags are read, so none needs a GPU or files.
    for wrong in ["--unknown", "--border unknown", "diff --unknown"]:
        run(*wrong.split(), "--version", status=2)
    for use in (release / "flags.txt").read_text().splitlines():
        run(*shlex.split(use), "--version")
