"""Other programs' files decode on the GPU itself, to the CPU's pixels."""

from pathlib import Path

import pytest
from tool import BACKEND, CORPUS, picture, png_chunks, run, tree

pytestmark = pytest.mark.skipif(BACKEND != "gpu", reason="needs a GPU, or `make simulated-test`")


def expect_on_gpu(files, *flags):
    common = ["--stats", "--format", "pam", "--keep-extension", *files]
    run(*common, "cpu/", backend="cpu")
    assert f"decoded        {len(files)} on the GPU, 0 on the CPU" in run(*flags, *common, "gpu/").message
    assert tree("gpu") == tree("cpu") and len(tree("gpu")) == len(files)


def test_a_mixed_folder_needs_no_asking():
    image = picture(900, 700)
    for level in range(10):
        image.save(f"{level}.png", compress_level=level)
    for layout in range(3):
        image.save(f"{layout}.jpg", progressive=True, subsampling=layout)
    image.convert("RGBA").save("alpha.png")
    expect_on_gpu(sorted(Path().iterdir()), "--threads", 4)


def is_plain_png(path):
    """Not interlaced, animated or damaged. PngSuite's damaged files start with x."""
    return path.name[0] != "x" and path.read_bytes()[12:29:16] == b"I\0" and "acTL" not in png_chunks(path)


@pytest.mark.skipif(not CORPUS.is_dir(), reason=f"there is no corpus in {CORPUS}")
def test_the_corpus():
    files = [*filter(is_plain_png, CORPUS.glob("*/*.png"))]
    files += [*CORPUS.glob("photos/*.jpg"), *CORPUS.glob("jpeg/*progressive*.jpg")]
    assert len(files) > 140
    expect_on_gpu(files, "--decode", "gpu")
