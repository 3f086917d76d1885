"""Shards and batches of files, alone and on Ray."""

import contextlib
import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import weakref
from pathlib import Path

import gpufilter
import pytest
from gpufilter.datasets import ConvertImages, ConvertShards
from parts import encoded
from test_shards import samples, shard
from tool import BACKEND, ROOT, picture, run, tree

CHAIN = "--resize 24x24^ --crop 24x24"


def test_a_shard_has_the_commands_bytes_in_any_locale():
    shard("in.tar", [*samples(9), ("cafe\u0301.png", encoded("PNG")), ("bad.jpg", b"?"), ("bad.cls", b"1")])
    run(*CHAIN.split(), "--format", "jpeg", "--quality", 70, "in.tar", "expected.tar", status=1)
    converter = ConvertShards(CHAIN, format="jpeg", quality=70, backend=BACKEND, gpus="all")
    for each in [converter, pickle.loads(pickle.dumps(converter))]:
        done = each.convert("in.tar", "out.tar")
        assert Path("out.tar").read_bytes() == Path("expected.tar").read_bytes()
        assert (done.images, done.members, done.failed_samples, list(done.errors)) == (10, 19, 1, ["bad.jpg"])
    with pytest.raises(gpufilter.Error, match="never replaced"):
        converter.convert("in.tar", "in.tar")
    with pytest.raises(gpufilter.Error, match="SIGMA"):
        ConvertShards("--blur x")
    with pytest.raises(ValueError, match="backend"):
        ConvertShards(backend="cuda")


@pytest.mark.parametrize("receiver", [threading.main_thread, threading.current_thread])
def test_an_interrupt_ends_a_shard_at_once_and_the_object_lives_on(receiver, request):
    """A signal that another thread receives does not wake the main one, nor does one just before it sleeps."""
    data, converter = shard("whole.tar", samples(3)).read_bytes(), ConvertShards(CHAIN, backend="cpu")
    os.mkfifo("in.tar")
    interrupted, before = threading.Event(), set(threading.enumerate())

    def feed():
        with open("in.tar", "wb", buffering=0) as pipe, contextlib.suppress(BrokenPipeError):
            pipe.write(data[:1000])
            signal.pthread_kill(receiver().ident, signal.SIGINT)
            interrupted.wait(60)  # then the shard ends, and is written
            pipe.write(data[1000:])

    # The context may hold a GPU's memory, so it must not wait for the collector.
    context = weakref.ref(converter._own_handle())
    gc.disable()
    request.addfinalizer(gc.enable)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    threading.Thread(target=feed, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        converter.convert("in.tar", "out.tar")
    interrupted.set()
    for thread in set(threading.enumerate()) - before:
        thread.join()
    assert context() is None
    assert not os.path.exists("out.tar") and converter.convert("whole.tar", "out.tar").images == 3


def test_a_batch_of_shards():
    paths = [shard("in/good.tar", samples(3)), shard("in/cut.tar", samples(3))]
    os.truncate(paths[1], 3000)
    converter = ConvertShards(CHAIN, "out", skip_existing=True)
    for first in ["written", "exists"]:
        rows = converter({"item": paths})
        assert list(rows["status"]) == [first, "failed"] and "truncated" in rows["error"][1]
    assert os.listdir("out") == ["good.tar"]
    assert "never replaced" in ConvertShards(CHAIN, "in", skip_existing=True)({"item": paths[:1]})["error"][0]


def test_a_batch_of_files():
    files = [encoded("JPEG", picture(seed=seed)) for seed in range(20)]
    rows = ConvertImages(CHAIN, format="bmp", backend=BACKEND)({"bytes": [*files, b"junk", None], "id": range(22)})
    assert list(rows["bytes"]) == [*(gpufilter.convert(data, CHAIN, format="bmp") for data in files), None, None]
    assert [bool(error) for error in rows["error"]] == [False] * 20 + [True] * 2 and rows["id"] == range(22)
    with pytest.raises(ValueError, match="error_column"):
        ConvertImages()(rows)


def test_webdataset_reads_it():
    webdataset = pytest.importorskip("webdataset")
    run(*CHAIN.split(), "--format", "jpeg", shard("in.tar", [*samples(5), ("x" * 200 + ".jpg", encoded())]), "out.tar")
    read = list(webdataset.WebDataset("out.tar", shardshuffle=False).decode("pil"))
    assert [(sample.get("cls"), sample["jpg"].size) for sample in read] == [(n, (24, 24)) for n in [*range(5), None]]
    assert read[-1]["__key__"] == "x" * 200


def reader_of(path):
    while True:
        for link in Path("/proc").glob("[0-9]*/fd/*"):
            try:
                if link.parts[2] != str(os.getpid()) and os.readlink(link) == str(path):
                    return int(link.parts[2])
            except OSError:
                continue
        time.sleep(0.05)


def test_ray_gives_the_commands_bytes_though_a_worker_dies(monkeypatch):
    # These keep Ray to the loopback. Without that file it asks the clouds' metadata servers where it is.
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("HOME", os.getcwd())
    Path("ray_bootstrap_config.yaml").write_text("max_workers: 0")
    clusters = pytest.importorskip("ray.cluster_utils")
    paths = [shard(f"in/{number}.tar", samples(6, number)) for number in range(6)]
    run(*CHAIN.split(), "--format", "jpeg", *paths, "expected")
    # One shard is a pipe at first, so its worker is sure to be in mid-shard when it is killed.
    held = paths[2].absolute()
    held.rename("held")
    os.mkfifo(held)
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "bindings/python"))
    monkeypatch.setenv("RAY_enable_worker_prestart", "0")
    node = {"num_cpus": 1, "object_store_memory": 80 << 20, "node_ip_address": "127.0.0.1"}
    cluster = clusters.Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
    sample = [
        sys.executable,
        "-B",
        ROOT / "samples/python/ray_shards.py",
        f"--chain={CHAIN}",
        "--actors=2",
        "in",
        "out",
    ]
    signal.alarm(300)
    try:
        cluster.add_node(**node)
        with subprocess.Popen(sample, env=os.environ | {"RAY_ADDRESS": cluster.address}) as driver:
            with held.open("wb", buffering=0) as pipe:
                pipe.write(Path("held").read_bytes()[:9000])
                worker = reader_of(held)
                os.replace("held", held)
                os.kill(worker, signal.SIGKILL)
            assert driver.wait() == 0
    finally:
        signal.alarm(0)
        cluster.shutdown()
    assert tree("out") == tree("expected")
