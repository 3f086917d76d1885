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


@pytest.mark.parametrize("how", [{}, {"imagej": True, "metadata": {"axes": "ZYX"}}])
def test_a_plain_stack_is_replaced_and_a_deeper_one_is_not(how):
    stack = noise(9, 35, 1, 16).reshape(5, 7, 9)
    tifffile.imwrite("in.tif", stack, **how)
    assert "warning" not in run("--flop", "--in-place", "in.tif").message
    assert (tifffile.imread("in.tif") == stack[..., ::-1]).all()
    tifffile.imwrite("in.tif", stack[None].repeat(2, axis=0), imagej=bool(how))
    assert "would lose" in run("--flop", "--in-place", "in.tif", status=1).message


def test_a_mask_is_no_page():
    with tifffile.TiffWriter("in.tif") as file:
        file.write(noise(), metadata=None)
        file.write(noise(channels=1)[..., 0] > 99, subfiletype=4, photometric=4, metadata=None)
    assert "a transparency mask" in run("--flop", "in.tif", "out.tif").message
