"""samples/python, against the installed library or the one that GPUFILTER_LIBRARY names."""

import os
import runpy
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from tool import ROOT, noise

CHAIN = "--blur 2 --rotate 90 --resize 60%"


@pytest.fixture
def gpufilter(request, monkeypatch):
    if "GPUFILTER_LIBRARY" not in os.environ:
        monkeypatch.setenv("GPUFILTER_LIBRARY", str(request.getfixturevalue("library_folder") / "libgpufilter.so.1"))
    return SimpleNamespace(**runpy.run_path(ROOT / "samples/python/gpufilter.py"))


def test_numpy_arrays_and_views(gpufilter):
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
def test_torch_tensors_on_their_stream(gpufilter, width):
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    samples = noise(width, 480)
    with torch.cuda.stream(torch.cuda.Stream()):
        tensor = torch.from_numpy(255 - samples).cuda()
        torch.cuda._sleep(100_000_000)
        result = gpufilter.Context().run(CHAIN, 255 - tensor)
    assert result.is_cuda and (result.cpu().numpy() == gpufilter.Context("reference").run(CHAIN, samples)).all()


def test_cupy_views(gpufilter):
    cupy = pytest.importorskip("cupy")
    samples = noise(640, 480, 4, 16)
    result = gpufilter.Context().run(CHAIN, cupy.asarray(samples)[5:, 3:600])
    assert (result.get() == gpufilter.Context("reference").run(CHAIN, samples[5:, 3:600])).all()


def test_a_forked_child_gets_an_error(gpufilter, monkeypatch):
    context = gpufilter.Context("cpu")
    monkeypatch.setattr(os, "getpid", lambda: 0)
    with pytest.raises(ValueError, match="fork"):
        context.run("", noise())
