"""What Preprocess does with bad input, workers and streams, and how its batches are handed on."""

import copy
import ctypes
import gc
import itertools
import multiprocessing
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gpufilter as gf
import numpy as np
import pytest
from PIL import Image
from routes import assert_same_bits, encoded, noise_files
from tool import ROOT, noise, picture

PRE = gf.Preprocess(resize=20, crop=16, mean=0.5, std=0.25)
FILES = [*noise_files((30, 40), (50, 21)), encoded(picture(640, 480), "JPEG")]
EXPECTED = np.asarray(PRE(FILES))


def test_bad_items_fail_alone(device):
    os.mkfifo("pipe")
    status, cut = gf.Status, FILES[2][: len(FILES[2]) * 3 // 4]
    bad = [
        (b"", status.BAD_FILE, "empty"),
        (b"no image", status.BAD_FILE, "image"),
        (cut, status.BAD_FILE, "truncated"),
        (b"P5 20000 20000 255 ", status.LIMIT, "pixels"),
        ("missing.jpg", status.IO, "missing.jpg"),
        ("-", status.IO, "cannot open"),
        ("pipe", status.IO, "regular file"),
        (".", status.IO, "regular file"),
        ("a\0b", status.BAD_ARGUMENT, "NUL"),
        (None, status.BAD_ARGUMENT, "NoneType"),
        (picture(), status.BAD_ARGUMENT, "Image"),
        (np.zeros((4, 4, 3), np.uint8), status.BAD_ARGUMENT, "pixels"),
    ]
    PRE(FILES * len(bad), device=device)  # leaves memory that is not zero
    batch = PRE([source for item, *_ in bad for source in (item, FILES[2])], device=device)
    assert list(batch.errors) == list(range(0, len(batch), 2))
    for error, (_, expected, saying) in zip(batch.errors.values(), bad, strict=True):
        assert error.status == expected and saying in str(error)
    assert not np.asarray(batch)[::2].any() and (np.asarray(batch)[1::2] == EXPECTED[2]).all()


def test_boxes_outside_their_images_fail_alone(device):
    boxes = [(0, 0, 31, 40), (-1, 0, 5, 5), (0, 0, 0, 0), (2**32, 0, 5, 5), (29, 39, 2**31 - 1, 1), (29, 39, 1, 1)]
    batch = PRE([FILES[0]] * 6, boxes=boxes, device=device)
    assert list(batch.errors) == [0, 1, 2, 3, 4] and all("30x40" in str(error) for error in batch.errors.values())


def test_without_a_size_most_images_or_the_first_set_it(device):
    batch = gf.Preprocess()([b"", FILES[1], FILES[0], FILES[1]], device=device)
    assert batch.shape == (4, 3, 21, 50) and list(batch.errors) == [0, 2] and "30x40" in str(batch.errors[2])
    assert list(gf.Preprocess()([FILES[0], FILES[1], FILES[1]], device=device).errors) == [0]
    assert list(gf.Preprocess()(FILES, device=device).errors) == [1, 2]
    with pytest.raises(ValueError, match="one size"):
        gf.Preprocess(resize=8)(FILES[:1], boxes=[(0, 0, 4, 4)])
    assert gf.Preprocess()([b""], device=device).shape == (1, 3, 0, 0)
    assert np.asarray(PRE([], device=device, boxes=[], flops=[])).shape == (0, 3, 16, 16)


def test_bad_arguments():
    for how in [
        {"resize": 0},
        {"resize": (1, 2, 3)},
        {"crop": 2**40},
        {"method": "hamming"},
        {"mean": [1, 2]},
        {"mean": float("nan")},
        {"std": [1, 0, 1]},
        {"pillow": 9},
        {"threads": 0},
    ]:
        with pytest.raises(ValueError, match=next(iter(how))):
            gf.Preprocess(**how)
    for how in [
        {"device": "tpu"},
        {"dtype": "float64"},
        {"layout": "CHW"},
        {"boxes": [(0, 0, 1, 1)]},
        {"boxes": [(0, 0, 0.5, 0.5)] * 3},
        {"flops": [0.3] * 3},
    ]:
        with pytest.raises(ValueError, match=next(iter(how))):
            PRE(FILES, **how)
    for wrong in [lambda: PRE(FILES[0]), lambda: PRE("a.jpg"), lambda: PRE(None), lambda: gf.Preprocess(resize=2.5)]:
        with pytest.raises(TypeError):
            wrong()
    for pre, saying in [(gf.Preprocess(crop=10**6), "pixels"), (gf.Preprocess(crop=4, std=1e-60), "float32")]:
        with pytest.raises(gf.Error, match=saying):
            pre(FILES)
    with pytest.raises(gf.Error, match="no GPU 999|driver|GPU|no CUDA"):
        PRE(FILES, device="cuda:999")


def test_every_kind_of_source(device):
    Path("a").write_bytes(FILES[0])
    sources = ["a", Path("a"), bytearray(FILES[0]), memoryview(FILES[0]), np.frombuffer(FILES[0], np.uint8)]
    assert_same_bits(PRE(iter(sources), device=device, dtype=np.float32), [EXPECTED[0]] * 5)


def test_dlpack_shares_memory_that_outlives_the_batch():
    batch = PRE(FILES)
    array, copied = np.from_dlpack(batch), np.array(batch)
    assert np.shares_memory(array, np.asarray(batch)) and not np.shares_memory(array, copied)
    assert array.flags.c_contiguous
    batch.__dlpack__()  # never consumed
    with pytest.raises(BufferError):
        batch.__dlpack__(dl_device=(2, 0))
    del batch
    gc.collect()
    PRE(FILES[::-1])
    assert_same_bits(array, EXPECTED)


def test_streams_keep_their_order_and_work_ahead(device):
    asked = []

    def lists():
        buffer = bytearray()
        for index in range(7):
            asked.append(index)
            buffer[:] = FILES[index % 3]  # one that the caller uses again
            yield [buffer] * (1 + 150 * (index % 2))
        raise KeyError("from the caller")

    stream = PRE.stream(lists(), device=device)
    for index, batch in enumerate(itertools.islice(stream, 7)):
        assert len(asked) == min(index + 3, 7) and (np.asarray(batch) == EXPECTED[index % 3]).all()
    with pytest.raises(KeyError, match="from the caller"):
        next(stream)
    with pytest.raises(ValueError, match="more lists of sources than of flops"):
        list(PRE.stream([FILES, FILES], flops=[[0, 0, 0]], device=device))


def test_threads_and_abandoned_streams(device):
    def first(_):
        return np.asarray(next(PRE.stream(itertools.repeat(FILES * 20), device=device)))

    with ThreadPoolExecutor(4) as pool:
        for array in pool.map(first, range(8)):
            assert_same_bits(array, np.tile(EXPECTED, (20, 1, 1, 1)))


def test_leaving_in_mid_stream_ends_cleanly(device):
    program = f"""
import atexit, itertools
atexit.register(lambda: print(numpy.asarray(batch).shape))
import gpufilter, numpy
data = open({str(ROOT / "samples/harbour.jpg")!r}, "rb").read()
lists = ([bytearray(data)] * count for count in itertools.chain([1], itertools.repeat(500)))
stream = gpufilter.Preprocess(8, 8).stream(lists, device="{device}")
batch = next(stream)
"""
    environment = os.environ | {"PYTHONPATH": str(Path(gf.__file__).parents[1])}
    done = subprocess.run([sys.executable, "-Bc", program], env=environment, capture_output=True, timeout=120)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"(1, 3, 8, 8)\n", b"")


def test_everything_pickles(device):
    batch = copy.deepcopy(PRE)([*FILES, b""], device=device)
    again = pickle.loads(pickle.dumps(batch))
    assert again.device == "cpu" and again.errors[3].status == gf.Status.BAD_FILE
    assert_same_bits(np.from_dlpack(again)[:3], EXPECTED)
    refusal = pickle.loads(pickle.dumps(gf.CannotMatch("why")))
    assert isinstance(refusal, ValueError) and (refusal.status, str(refusal)) == (gf.Status.UNSUPPORTED, "why")


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_workers(start):
    stream = PRE.stream(itertools.repeat(FILES * 30))
    next(stream)
    with multiprocessing.get_context(start).Pool(1) as pool:
        assert_same_bits(pool.apply_async(PRE, [FILES]).get(60), EXPECTED)
    assert_same_bits(np.asarray(next(stream))[:3], EXPECTED)


def test_random_boxes_lie_in_the_images_as_they_are_read():
    exif = Image.Exif()
    exif[274] = 6
    files = [encoded(picture(90, 20), form, exif=exif) for form in ("JPEG", "TIFF")]
    assert PRE.sizes([*files, b""]).tolist() == [[90, 20], [20, 90], [1, 1]]
    for pre in PRE, gf.Preprocess(crop=8, orient=True):
        sources = [*files, *FILES[:2]] * 50
        assert not pre(sources, boxes=gf.random_boxes(pre.sizes(sources), rng=0)).errors
    _, _, width, height = gf.random_boxes([(1000, 1000)] * 2000, scale=(0.2, 0.6), rng=1).T
    assert abs((width * height).mean() - 400_000) < 10_000 and abs(np.log(width / height).mean()) < 0.02
    assert 0.74 < (width / height).min() < 0.76 and 1.32 < (width / height).max() < 1.34
    assert gf.random_boxes([(1000, 9), (9, 1000)], scale=(0.9, 1)).tolist() == [[494, 0, 12, 9], [0, 494, 9, 12]]


def test_the_threads_cuda_context_stays(gpu):
    driver = ctypes.CDLL("libcuda.so.1")

    def current():
        context = ctypes.c_void_p()
        assert driver.cuCtxGetCurrent(ctypes.byref(context)) == 0
        return context.value

    def use_the_gpu(own_context):
        assert driver.cuInit(0) == 0
        if own_context:
            assert driver.cuCtxCreate_v2(ctypes.byref(ctypes.c_void_p()), 0, 0) == 0
        before = current()
        assert_same_bits(PRE(FILES, device=gpu), EXPECTED)
        with gf.Context("gpu") as context:
            context.run("--blur 1", np.asarray(picture()))
        gf.convert(FILES[2], "--gray", backend="gpu")
        assert current() == before and bool(before) == own_context

    for own_context in False, True:
        with ThreadPoolExecutor(1) as pool:
            pool.submit(use_the_gpu, own_context).result()


def test_streams_may_work_nothing_ahead():
    assert [batch.shape[0] for batch in PRE.stream([FILES, FILES[:1]], ahead=0, device="cpu:0")] == [3, 1]


def test_damaged_tiffs_fail_alone():
    rng, files = np.random.default_rng(0), []
    for compression in ["raw", "tiff_lzw", "jpeg"] * 200:
        file = bytearray(encoded(noise(), "TIFF", compression=compression))
        directory = int.from_bytes(file[4:8], "little")
        file[directory + rng.integers(2, 120)] = rng.choice([0, 0x7F, 0xFF])
        files.append(file)
    batch = PRE([*files, FILES[0]])
    assert len(batch.errors) > 100 and len(files) not in batch.errors


def test_a_daemon_thread_ends_quietly_at_exit():
    program = f"""
import gpufilter, threading, time
def work():
    while True:
        gpufilter.Preprocess(64, 64)([{str(ROOT / "samples/harbour.jpg")!r}] * 500)
import atexit; atexit.register(time.sleep, 0.3)
threading.Thread(target=work, daemon=True).start()
time.sleep(0.3)
"""
    path = os.pathsep.join(sys.path)
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, env=os.environ | {"PYTHONPATH": path})
    assert (ended.returncode, ended.stderr) == (0, b"")
