import os
import subprocess

import pytest
from freeze_release import RELEASED
from test_installed import needs, shell
from tool import ROOT


@pytest.fixture(scope="package")
def package_root(tmp_path_factory):
    """The Debian package, unpacked away from the checkout."""
    root = tmp_path_factory.mktemp("package")
    package = max((ROOT / "build").glob("*.deb"), key=lambda path: path.stat().st_mtime)
    subprocess.run(["dpkg-deb", "--raw-extract", package, root], check=True)
    return root


@pytest.fixture(scope="package")
def library_folder(package_root):
    return next(package_root.rglob("libgpufilter.so.1")).parent


@pytest.fixture(scope="package", params=sorted(path.name for path in RELEASED.iterdir()))
def release(request):
    return RELEASED / request.param


@pytest.fixture(scope="package")
def sources(release, tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    shell(f"tar -xf '{release}/sources.tar.gz' -C '{folder}'")
    return folder


@pytest.fixture(scope="package")
def portable():
    """The folder of a wheel and a jar. To be quick, they are unoptimised and have the Debian package's kernels."""
    needs("micromamba")
    needs("javac")
    quick = f"BUILD=build/quick CFLAGS=-O0 WITHOUT='avx {os.environ.get('WITHOUT', '')}'"
    shell(f"rm -f '{ROOT}'/build/quick/gpufilter-*")
    shell(f"make -j2 -C '{ROOT}' {quick} jar", CUDA_ARCHS=os.environ.get("CUDA_ARCHS", "native"), MAKEFLAGS="")
    return ROOT / "build/quick"
