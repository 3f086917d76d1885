"""HEIC, AVIF, JPEG XL and GIF from other programs are read as they read them, and they read ours."""

import base64
import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps
from test_animation import DURATIONS, frames, source
from tool import (
    CORPUS,
    ROOT,
    assert_near,
    filtered,
    info,
    noise,
    pages_of,
    picture,
    pillow_pages,
    pillow_samples,
    refused,
    run,
    save,
    tree,
    visible,
    write_pam,
)

tifffile = pytest.importorskip("tifffile")
PHOTO = ROOT / "samples/harbour.jpg"
FILES = sorted(
    path
    for folder in ["variety", "other"]
    for path in CORPUS.glob(f"{folder}/*")
    if path.suffix in {".heic", ".heif", ".avif", ".jxl", ".gif", ".webp", ".png", ".mpo", ".tiff"}
)


def call(program, *arguments):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    return subprocess.run([program, *map(str, arguments)], check=True, capture_output=True).stdout


def with_libvips(path, page=None):
    call("vips", "copy", path if page is None else f"{path}[page={page}]", "vips.tif")
    return np.atleast_3d(tifffile.imread("vips.tif"))


def as_rgba(samples):
    return pillow_samples(
        Image.fromarray(np.round(samples / (np.iinfo(samples.dtype).max / 255)).astype("u1").squeeze()).convert("RGBA")
    )


def with_avifdec(path, page=0):
    call("avifdec", "--index", page, "--depth", 8, path, "avifdec.png")
    return pillow_pages("avifdec.png")[0]


def with_djxl(path):
    """The libvips of Debian 12 has only the first frame."""
    call("djxl", path, "djxl.apng")
    return pillow_pages("djxl.apng")


def independent_pages(path, count):
    if path.suffix == ".avif":
        return [with_avifdec(path, page) for page in range(count)]
    if path.suffix == ".jxl" and count > 1:
        return with_djxl(path)
    if path.suffix in (".heic", ".heif", ".jxl"):
        return [as_rgba(with_libvips(path, page if count > 1 else None)) for page in range(count)]
    if path.name.startswith(("rgb32f", "rgb_16bit")):
        samples = tifffile.imread(path)
        return [as_rgba(samples if samples.dtype.kind == "u" else np.round(samples.clip(0, 1) * 65535).astype("u2"))]
    return pillow_pages(path)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_the_corpus_frame_by_frame(path):
    ours = pages_of(path, "--channels", "rgba", "--depth", 8, "--range", "0,1")
    assert len(ours) == info(path)["pages"]
    for page, expected in zip(ours, independent_pages(path, len(ours)), strict=True):
        assert_near(
            visible(page), visible(expected), 2 if "hdr" in path.name else path.suffix in (".jxl", ".png", ".avif")
        )


def box(kind, *contents):
    return struct.pack(">I4s", 8 + sum(map(len, contents)), kind) + b"".join(contents)


def heic(image=None, *options):
    call("heif-enc", *options, "-o", "in.heic", image or save("in.png", picture(128, 64)))
    return Path("in.heic")


def rebuilt(path, properties=(), items=(), references=b""):
    """With more properties of the first item, and more items. The old headers stay as free space."""
    data = path.read_bytes()

    def inside(kind):
        at = data.index(kind)
        return data[at + 4 : at - 4 + int.from_bytes(data[at - 4 : at], "big")]

    listed, links, count = inside(b"ipco"), bytearray(inside(b"ipma")), 0
    while listed:
        listed, count = listed[int.from_bytes(listed[:4], "big") :], count + 1
    links[11 + links[10] : 11 + links[10]] = bytes(0x80 | count + 1 + i for i in range(len(properties)))
    links[10] += len(properties)
    entries = [box(b"infe", struct.pack(">IHH4sx", 2 << 24, 90 + i, 0, kind)) for i, kind in enumerate(items)]
    places, stored = bytearray(inside(b"iloc")), inside(b"iloc")[7]
    last = places[-((len(places) - 8) // stored) + 2 :]  # whose data the new ones share
    places += b"".join(struct.pack(">H", 90 + i) + last for i in range(len(items)))
    places[7] += len(items)
    total = struct.pack(">IH", 0, int.from_bytes(inside(b"iinf")[4:6], "big") + len(items))
    parts = (
        [box(kind, inside(kind)) for kind in [b"hdlr", b"pitm"]]
        + [box(b"iloc", places)]
        + [box(b"iinf", total, inside(b"iinf")[6:], *entries)]
    )
    parts += [box(b"iref", bytes(4), references)] * bool(references)
    parts += [box(b"iprp", box(b"ipco", inside(b"ipco"), *properties), box(b"ipma", links))]
    path.write_bytes(data.replace(b"meta", b"free", 1) + box(b"meta", bytes(4), *parts))
    return path


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("mirror", [None, 0, 1])
def test_a_heics_turns_and_mirrors(turns, mirror):
    path = rebuilt(heic(), [box(b"irot", bytes([turns]))] + ([] if mirror is None else [box(b"imir", bytes([mirror]))]))
    assert_near(filtered(path, "--no-orient"), with_libvips(path))
    assert_near(filtered(rebuilt(heic(), [box(b"imir", b"\1"), box(b"irot", bytes([turns]))])), with_libvips(path))


@pytest.mark.parametrize(("channels", "bits"), [(3, 8), (4, 8), (3, 10), (4, 12)])
def test_a_heics_alpha_depth_and_odd_size(channels, bits):
    samples = np.asarray(picture(75, 67).convert("RGBA"))[..., :channels].copy()
    samples[:30, :, 3:] = 99
    run("--depth", 16 if bits > 8 else 8, write_pam("in.pam", samples), "deep.png")
    ours = filtered(heic("deep.png", "-b", bits, "-q", 100) if bits > 8 else heic("deep.png", "-q", 100))
    assert ours.dtype.itemsize == 1 + (bits > 8) and np.abs(as_rgba(ours) - as_rgba(samples).astype(float)).mean() < 4
    assert_near(as_rgba(ours), as_rgba(with_libvips("in.heic")), 1)


def test_a_heic_as_ios_18_writes_it():
    exif = Image.Exif()
    exif[272] = "Phone"
    expected = filtered(heic(save("in.jpg", picture(128, 64), exif=exif)))
    references = box(b"dimg", struct.pack(">3H", 90, 1, 1)) + box(b"cdsc", struct.pack(">4H", 2, 2, 1, 90))
    assert "gain map" in run(rebuilt(Path("in.heic"), items=[b"tmap"], references=references), "out.png").message
    assert_near(pillow_samples("out.png"), expected)
    assert Image.open("out.png").getexif()[272] == "Phone"


def test_a_phones_folder():
    data = heic().read_bytes()
    save("in/b.JPG")
    for name in "a.HEIC", "b.HEIC":
        Path("in", name).write_bytes(data)
    run("--resize", "50%", "in", "out")
    assert sorted(tree("out")) == ["a.jpg", "b.HEIC.jpg", "b.JPG"] and Image.open("out/a.jpg").size == (64, 32)
    for _ in range(2):
        run("--skip-existing", "in/a.HEIC", "in")
    assert sorted(tree("in")) == ["a.HEIC", "a.jpg", "b.HEIC", "b.JPG"]
    assert "HEIC cannot be written" in run("--flop", "--in-place", "in/a.HEIC", status=1).message
    refused("--max-pixels", 999, "in/a.HEIC", "a.png", status=1, saying="--max-pixels")
    Path("in/a.HEIC").write_bytes(data[:-9])
    refused("in/a.HEIC", "a.png", status=1, saying="truncated")


@pytest.mark.parametrize(("turns", "mirror"), [(0, 0), (1, 1), (1, 0), (3, 1), (2, 0)])
def test_an_avifs_crop_turns_and_mirrors(turns, mirror):
    call("avifenc", "--lossless", "--crop", "2,4,30,20", "--irot", turns, "--imir", mirror, save("in.png"), "in.avif")
    assert_near(filtered("in.avif"), np.flip(np.rot90(np.asarray(picture())[4:24, 2:32], turns), mirror))


@pytest.mark.parametrize("layout", ["-y 420", "-y 422 -d 10", "-y 400", "-y 444 -d 12 -r limited", "-g 2x1", "-p"])
def test_an_avifs_layouts(layout):
    image = picture(128, 64).convert("RGBA")
    image.putalpha(picture(128, 64, seed=2).convert("L").point(lambda level: 128 + level // 2))
    call("avifenc", "-s", 10, *layout.split(), save("in.png", image), "in.avif")
    assert_near(filtered("in.avif", "--channels", "rgba", "--depth", 8), with_avifdec("in.avif"), 3)


def test_a_jpeg_inside_a_jxl_is_upright_and_stays_lossy():
    exif = Image.Exif()
    exif[274] = 6
    call("cjxl", "--lossless_jpeg=1", save("in.jpg", picture(200, 120), exif=exif), "in.jxl")
    assert (
        np.abs(filtered("in.jxl") - pillow_samples(ImageOps.exif_transpose(Image.open("in.jpg"))).astype(float)).mean()
        < 2
    )
    run("--flop", "--in-place", "in.jxl")
    assert Path("in.jxl").stat().st_size < 3 * Path("in.jpg").stat().st_size


@pytest.mark.parametrize("kind", ["avif", "jxl", "gif"])
def test_libvips_reads_ours(kind):
    run("--lossless", write_pam("in.pam", noise(16, 16)), f"exact.{kind}")
    assert_near(with_libvips(f"exact.{kind}"), noise(16, 16))
    run(PHOTO, "--resize", "300x", f"photo.{kind}")
    assert np.abs(with_libvips(f"photo.{kind}") - filtered(PHOTO, "--resize", "300x").astype(float)).mean() < 4


def test_djxl_reads_our_animation():
    run("--pages", "all", "--lossless", source(), "a.jxl")
    assert_near(visible(with_djxl("a.jxl")), frames())
    assert Image.open("djxl.apng").info["duration"] == DURATIONS[0]


PLAY = """
const [text, type, done] = arguments;
(async () => {
    const decoder = new ImageDecoder({data: Uint8Array.from(atob(text), c => c.charCodeAt(0)), type});
    await decoder.tracks.ready, await decoder.completed;
    const track = decoder.tracks.selectedTrack, frames = [], durations = [];
    for (let frameIndex = 0; frameIndex < track.frameCount; frameIndex++) {
        const {image} = await decoder.decode({frameIndex}), width = image.displayWidth, height = image.displayHeight;
        const canvas = new OffscreenCanvas(width, height).getContext("2d");
        canvas.drawImage(image, 0, 0);
        frames.push([...canvas.getImageData(0, 0, width, height).data]);
        durations.push(image.duration / 1000);
    }
    return [frames, durations, String(track.repetitionCount)];
})().then(done, failure => done(String(failure)));
"""


@pytest.mark.parametrize("kind", ["gif", "png", "webp", "avif"])
def test_chromium_plays_ours_with_their_timing(browser, kind):
    Path("page.html").write_text("<title></title>")
    browser.get(Path("page.html").resolve().as_uri())
    for repeats, said in [(2, "2"), (0, "Infinity"), (None, "0")]:
        data = run("--pages", "all", "--lossless", "--format", kind, source(repeats), "-").stdout
        shown, *timing = browser.execute_async_script(PLAY, base64.b64encode(data).decode(), f"image/{kind}")
        assert timing == [DURATIONS, said]
        # This interface takes any animated AVIF for limited range, as it does avifenc's.
        assert_near(np.reshape(shown, frames().shape), frames(), 16 if kind == "avif" else 1)


def test_a_webp_with_any_lossless_frame_stays_lossless():
    call("img2webp", "-lossy", save("0.png"), "-lossless", save("1.png", picture(seed=1)), "-o", "in.webp")
    before = pages_of("in.webp", "--flop")
    run("--flop", "--in-place", "in.webp")
    assert_near(pages_of("in.webp"), before)
