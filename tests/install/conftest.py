import subprocess

import pytest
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
