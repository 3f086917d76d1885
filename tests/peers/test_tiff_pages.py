"""A TIFF's later directory is a preview only if it is marked so, is smaller, and has the same shape."""

import pytest
from tool import noise, run

tifffile = pytest.importorskip("tifffile")


@pytest.mark.parametrize("size, is_page", [((48, 32), 0), ((13, 9), 0), ((96, 64), 1), ((20, 20), 1)])
def test_a_directory_marked_as_reduced(size, is_page):
    with tifffile.TiffWriter("in.tif") as file:
        file.write(noise(96, 64), metadata=None)
        file.write(noise(*size), subfiletype=1, metadata=None)
    run("--flop", "--in-place", "in.tif")
    assert len(tifffile.TiffFile("in.tif").pages) == 1 + is_page
