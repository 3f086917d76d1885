"""The package in bindings/python, over the library that GPUFILTER_LIBRARY names."""

import os

import pytest
from tool import BACKEND, ROOT

os.environ.setdefault("GPUFILTER_LIBRARY", str(ROOT / "build/libgpufilter.so.1"))


@pytest.fixture
def gpu():
    if BACKEND != "gpu":
        pytest.skip("needs a GPU; `make gpu-test` runs it")
    return "cuda"


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    return request.getfixturevalue("gpu") if request.param == "cuda" else "cpu"
