"""The jar, alone on a class path."""

import subprocess
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest
from PIL import ExifTags, Image
from test_installed import PHOTO, shell
from test_wheel import codecs_in
from tool import ROOT, run, save

# Short runs spend most of their time in the optimising compiler.
JAVA = "java -ea -Xcheck:jni -XX:TieredStopAtLevel=1"
JAVAC = "javac -J-XX:TieredStopAtLevel=1"


@pytest.fixture(scope="module")
def jar(portable):
    return next(portable.glob("gpufilter-*.pom")).with_suffix(".jar")


@pytest.fixture(scope="module")
def classes(jar, tmp_path_factory):
    """The class path of the tests and the sample."""
    folder = tmp_path_factory.mktemp("classes")
    shell(f"{JAVAC} -cp '{jar}' -d '{folder}' '{ROOT}'/tests/install/*.java '{ROOT}'/samples/java/*.java")
    return f"{jar}:{folder}"


@pytest.fixture(autouse=True)
def nothing_else(monkeypatch):
    for name in "CLASSPATH", "LD_LIBRARY_PATH":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


# -Xcheck:jni warns on standard output, so these compare all of it.
@pytest.mark.parametrize("test", ["BindingTest", "FuturesTest"])
def test_the_binding(classes, test):
    assert shell(f"timeout 300 {JAVA} -cp '{classes}' {test} '{PHOTO}'") == "passed\n"


def test_released_programs_compile_and_run_unchanged(jar, sources):
    shell(f"{JAVAC} -cp '{jar}' -d . '{sources}'/tests/install/BindingTest.java '{sources}'/samples/java/*.java")
    assert shell(f"{JAVA} -cp '{jar}':. BindingTest '{sources}/samples/harbour.jpg'") == "passed\n"


def test_the_sample_gives_what_the_command_does_with_no_gps_position(classes):
    exif = Image.Exif()
    exif[ExifTags.Base.GPSInfo] = {1: "N"}
    save("home.jpg", exif=exif)
    Path("empty.jpg").touch()
    said = shell(f"{JAVA} -cp '{classes}' Thumbnails empty.jpg home.jpg 2>&1")
    assert "empty.jpg: " in said and "home.jpg.small.jpg: 320x240" in said
    expected = run("--resize", "320x320", "--strip", "--quality", 80, "home.jpg", "-").stdout
    assert Path("home.jpg.small.jpg").read_bytes() == expected
    assert Image.open("home.jpg").getexif() and not Image.open("home.jpg.small.jpg").getexif()


def test_two_class_loaders_use_the_jars_own_codecs_and_leave_no_files(jar, classes):
    Path("temporary").mkdir()
    tests = classes.removeprefix(f"{jar}:")
    maps = shell(f"{JAVA} -Djava.io.tmpdir=temporary -cp '{tests}' TwoLoaders '{jar}' '{PHOTO}'")
    loaded = codecs_in(maps)
    assert sum(path.name == "libgpufilter_jni.so" for path in loaded) == 2
    assert len(loaded) > 10 and all(path.is_relative_to(Path("temporary").resolve()) for path in loaded)
    assert list(Path("temporary").iterdir()) == []


def test_a_missing_temporary_folder_is_explained(classes):
    start = f"{JAVA} -Djava.io.tmpdir=missing -cp '{classes}'"
    failed = subprocess.run(f"{start} Thumbnails", shell=True, capture_output=True, text=True)
    assert failed.returncode == 1 and "-Dgpufilter.tmpdir=FOLDER" in failed.stderr
    assert "320x213" in shell(f"{start} -Dgpufilter.tmpdir=. Thumbnails '{PHOTO}'")


def test_it_comes_with_a_pom_javadoc_sources_and_licences(jar):
    version = ElementTree.parse(jar.with_suffix(".pom")).findtext("{*}version")
    assert run("--version").stdout.decode() == f"gpufilter {version}\n"
    for suffix, name in [
        ("", "META-INF/licences/libtiff/LICENSE.md"),
        ("-javadoc", "gpufilter/Options.html"),
        ("-sources", "gpufilter/Options.java"),
    ]:
        with zipfile.ZipFile(jar.with_stem(jar.stem + suffix)) as archive:
            assert name in archive.namelist()
