"""probe, load, convert and Context."""

import copy
import io
import multiprocessing
import os
import pickle
import signal
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gpufilter
import numpy as np
import pytest
from PIL import Image, ImageOps
from tool import ROOT, noise, picture, run

PHOTO = ROOT / "samples/harbour.jpg"
CHAIN = "--blur 2 --rotate 90 --resize 60%"


def test_output_options():
    exif = Image.Exif()
    exif[0x8298], exif[0x10F], exif[0x8825] = "Pat", "Maker", {1: "N"}
    source = io.BytesIO()
    picture(300, 200).save(source, "JPEG", exif=exif, quality=98)

    def converted(**options):
        return Image.open(io.BytesIO(gpufilter.convert(source.getvalue(), **options)))

    assert converted(progressive=True, dpi=300).info.items() >= {("progressive", 1), ("dpi", (300, 300))}
    assert 4000 < len(gpufilter.convert(source.getvalue(), max_bytes=5000)) <= 5000
    assert len(converted(format="png", colors=7).getcolors()) == 7
    assert {0x8298, 0x10F, 0x8825} & set(converted(strip_gps=True).getexif()) == {0x8298, 0x10F}
    assert {0x8298, 0x10F, 0x8825} & set(converted(strip=True, keep=["copyright"]).getexif()) == {0x8298}
    assert gpufilter.Context().run("--trim 0", np.pad(noise(5, 4, 1)[..., 0] | 1, 3)).shape == (4, 5)


def test_numpy_arrays_and_views():
    view = noise(50, 40)[3:30:2, 5:44]
    with gpufilter.Context() as context, ThreadPoolExecutor(4) as pool:
        for gray in pool.map(lambda _: context.run("--gray", view), range(20)):
            assert (gray == np.asarray(Image.fromarray(view).convert("L"))).all()
        deep = noise(channels=1, depth=16)[..., 0]
        assert (context.run("--invert --rotate 90", deep) == np.rot90(65535 - deep, -1)).all()
        for wrong in [view[:, ::2], view[::-1], view[..., ::-1], view.astype(float), view[0, 0]]:
            with pytest.raises(ValueError, match="image"):
                context.run("", wrong)
        with pytest.raises(TypeError, match="asarray"):
            context.run("", Image.fromarray(view))
        with pytest.raises(gpufilter.Error, match="SIGMA"):
            context.run("--blur x", view)
    with pytest.raises(ValueError, match="closed"):
        context.run("", view)


@pytest.mark.parametrize("width", [640, 333])
def test_torch_tensors_on_their_stream(width):
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    samples = noise(width, 480)
    with torch.cuda.stream(torch.cuda.Stream()):
        tensor = torch.from_numpy(255 - samples).cuda()
        torch.cuda._sleep(100_000_000)
        result = gpufilter.Context().run(CHAIN, 255 - tensor)
    assert result.is_cuda and (result.cpu().numpy() == gpufilter.Context("reference").run(CHAIN, samples)).all()


def test_cupy_views():
    cupy = pytest.importorskip("cupy")
    samples = noise(640, 480, 4, 16)
    result = gpufilter.Context().run(CHAIN, cupy.asarray(samples)[5:, 3:600])
    assert (result.get() == gpufilter.Context("reference").run(CHAIN, samples[5:, 3:600])).all()


def test_a_copy_outlives_its_context():
    context, image = gpufilter.Context("cpu"), noise()
    copies = [copy.copy(context), copy.deepcopy(context), pickle.loads(pickle.dumps(context))]
    context.close()
    for each in copies:
        assert (each.run("--invert", image) == 255 - image).all()
    with pytest.raises(ValueError, match="closed"):
        copy.deepcopy(context).run("", image)


inherited = {}


def invert_with_inherited(image):
    return inherited["context"].run("--invert", image)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_workers_return_results_and_errors(start):
    inherited["context"], image = gpufilter.Context("cpu"), noise()
    expected = gpufilter.load(PHOTO, backend="cpu")
    with multiprocessing.get_context(start).Pool(1) as pool:
        assert (pool.apply_async(gpufilter.load, [PHOTO], {"backend": "cpu"}).get(60) == expected).all()
        assert (pool.apply_async(inherited["context"].run, ["--invert", image]).get(60) == 255 - image).all()
        if start == "fork":
            assert (pool.apply_async(invert_with_inherited, [image]).get(60) == 255 - image).all()
        with pytest.raises(gpufilter.Error, match="empty") as raised:
            pool.apply_async(gpufilter.load, [b""]).get(60)
    assert raised.value.status == gpufilter.Status.BAD_FILE


def test_every_kind_of_source():
    data, expected = PHOTO.read_bytes(), np.asarray(Image.open(PHOTO))
    names = ["-", os.fsdecode(b"caf\xe9 \n.jpg")]
    for name in names:
        Path(name).write_bytes(data)
    array = np.frombuffer(data, np.uint8)
    for source in [PHOTO, *names, data, bytearray(data), memoryview(data), array, array.repeat(2)[::2]]:
        assert gpufilter.probe(source) == gpufilter.Info("jpeg", *expected.shape[1::-1], 3, 8, 1)
        pixels = gpufilter.load(source)
        assert (pixels == expected).all() and pixels.flags.c_contiguous and pixels.flags.writeable
        assert (np.asarray(Image.open(io.BytesIO(gpufilter.convert(source, format="ppm")))) == expected).all()


@pytest.mark.parametrize(
    ("name", "options"), [("a.png", {}), ("a.png", {"default_image": True}), ("a.webp", {}), ("a.tif", {})]
)
def test_probing_counts_pages(name, options):
    first, *rest = [picture().rotate(10 * i) for i in range(4)]
    first.save(name, save_all=True, append_images=rest, **options)
    assert gpufilter.probe(name).pages == Image.open(name).n_frames == 4


def test_loading_options():
    exif = Image.Exif()
    exif[274] = 6
    picture(37, 20).save("turned.png", exif=exif)
    stored = Image.open("turned.png")
    assert gpufilter.probe("turned.png") == gpufilter.Info("png", 20, 37, 3, 8, 6)
    assert (gpufilter.load("turned.png") == np.asarray(ImageOps.exif_transpose(stored))).all()
    gray = gpufilter.load("turned.png", orient=False, channels=1)
    assert gray.shape == (20, 37) and (gray == np.asarray(stored.convert("L"))).all()
    deep = gpufilter.load("turned.png", "--flop", orient=False, depth=16)
    assert deep.dtype == np.uint16 and (deep == 257 * np.asarray(stored, np.uint16)[:, ::-1]).all()


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({}, "--format jpeg"),
        ({"quality": 61, "subsampling": 444, "strip": True}, "--format jpeg --quality 61 --subsampling 444 --strip"),
        ({"format": "WEBP", "lossless": True}, "--format webp --lossless"),
        ({"format": "png", "best_compression": True, "depth": 16}, "--format png --compression best --depth 16"),
    ],
)
def test_converting_gives_the_commands_bytes(options, flags):
    expected = run("--resize", "20%", *flags.split(), PHOTO, "-").stdout
    assert gpufilter.convert(PHOTO.read_bytes(), "--resize 20%", **options) == expected


def test_losses_and_damage_are_told():
    picture().convert("RGBA").save("alpha.png")
    with pytest.warns(gpufilter.ImageWarning, match="alpha") as caught:
        gpufilter.convert("alpha.png", format="jpeg")
    assert caught[0].filename == __file__
    cut = PHOTO.read_bytes()[:40000]
    with pytest.raises(gpufilter.Error, match="truncated"):
        gpufilter.load(cut)
    with pytest.warns(gpufilter.ImageWarning, match="what could be read"):
        assert (gpufilter.load(cut, salvage=True)[:8] == gpufilter.load(PHOTO)[:8]).all()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        gpufilter.convert("alpha.png")


@pytest.mark.parametrize("name", ["load", "convert"])
def test_limits_and_bad_input(name):
    function, status = getattr(gpufilter, name), gpufilter.Status
    Path("kernel.txt").write_text("1 2 1")
    os.mkfifo("pipe")
    for arguments, options, expected, saying in [
        ([b"no image"], {}, status.BAD_FILE, "image"),
        (["missing.jpg"], {}, status.IO, "missing.jpg"),
        (["pipe"], {}, status.IO, "not a regular file"),
        (["."], {}, status.IO, "cannot"),
        ([PHOTO], {"max_pixels": 1000}, status.LIMIT, "raise max_pixels="),
        ([PHOTO, "--resize 900%"], {"max_pixels": 10**7}, status.LIMIT, "pixels"),
        ([PHOTO, "--rotate 90"], {"max_memory": 10**5}, status.LIMIT, "memory"),
        ([PHOTO, "--convolve @kernel.txt"], {}, status.BAD_ARGUMENT, "not allowed"),
        ([PHOTO, "--median 30"], {"timeout": 1e-9}, status.TIMEOUT, "timeout"),
        ([PHOTO], {"depth": 12}, status.BAD_ARGUMENT, "depth"),
    ]:
        with pytest.raises(gpufilter.Error, match=saying) as raised:
            function(*arguments, **options)
        assert raised.value.status == expected
    for arguments, options in [
        ([PHOTO, "--gray\0--invert"], {}),
        ([f"{PHOTO}\0.png"], {}),
        ([PHOTO], {"depth": 2**32 + 8}),
        ([PHOTO], {"max_pixels": -1}),
        ([PHOTO], {"timeout": float("nan")}),
        ([PHOTO], {"backend": "cuda"}),
    ]:
        with pytest.raises(ValueError):
            function(*arguments, **options)
    for arguments in [[None], [7], [noise()], [io.BytesIO()], [PHOTO, None]]:
        with pytest.raises(TypeError):
            function(*arguments)
    assert len(function(PHOTO, "--convolve @kernel.txt", allow_files=True, timeout=600))


def test_a_contexts_chain_reads_files_as_released_and_ends_at_no_nul():
    Path("kernel.txt").write_text("1 2 1")
    context, image = gpufilter.Context(), noise()
    assert (context.run("--convolve @kernel.txt", image) == context.run("--convolve 1,2,1", image)).all()
    with pytest.raises(gpufilter.Error, match="not allowed"):
        context.run("--convolve @kernel.txt", image, allow_files=False)
    with pytest.raises(ValueError, match="NUL"):
        context.run("--gray\0--invert", image)


def test_a_signal_during_a_call_that_warns_is_raised():
    picture(600, 600).convert("RGBA").save("alpha.png")
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.01)
        gpufilter.convert("alpha.png", "--median 15 --median 15 --median 15", format="jpeg", timeout=600, backend="cpu")
    signal.signal(signal.SIGVTALRM, before)


@pytest.mark.parametrize("kind", ["gif", "tiff", "avif", "jxl"])
def test_pages_and_newer_formats(kind):
    pages = [noise(16, 16, seed=seed) for seed in range(3)]
    first, *rest = map(Image.fromarray, pages)
    first.save("in.tif", save_all=True, append_images=rest)
    data = gpufilter.convert("in.tif", format=kind, pages=(2, 3), lossless=True, effort=1)
    assert (gpufilter.probe(data).format, gpufilter.probe(data).pages) == (kind, 2)
    assert (gpufilter.load(data, page=2, channels=3) == pages[2]).all()
    with pytest.warns(gpufilter.ImageWarning, match="more frames"):
        assert (gpufilter.load(data, channels=3) == pages[1]).all()
    with pytest.raises(gpufilter.Error, match="only 2 pages"):
        gpufilter.load(data, page=3)


def test_a_range_of_samples():
    Image.fromarray(np.array([[-5, 5]], "f4")).save("in.tif")
    with pytest.warns(gpufilter.ImageWarning, match="16 bits"):
        assert gpufilter.load("in.tif", range=(-5, 5)).tolist() == [[0, 65535]]
