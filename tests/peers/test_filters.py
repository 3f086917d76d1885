"""Each filter, and diff's SSIM, against Pillow, OpenCV, SciPy or scikit-image."""

import json
import re
import subprocess

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps
from tool import assert_near, command, filtered, noise, picture, pillow_samples, run, write_pam

cv2 = pytest.importorskip("cv2")
ndimage = pytest.importorskip("scipy.ndimage")
metrics = pytest.importorskip("skimage.metrics")

PHOTO = (np.asarray(picture(83, 61)) * 0.7 + noise(83, 61) * 0.2 + 9).astype(np.uint8)
REAL = PHOTO.astype(float)
IMAGE = Image.fromarray(PHOTO)
GRAY = np.asarray(IMAGE.convert("L"))
KERNEL = np.array([[1, -2, 3, 0, 1], [4, 5, -6, 2, 2], [0, 1, 9, 1, -3]])
SEPIA = np.array([[0.393, 0.769, 0.189], [0.349, 0.686, 0.168], [0.272, 0.534, 0.131]])
MODES = {"clamp": "nearest", "mirror": "mirror", "zero": "constant"}


def square(side):
    return (side, side, 1)


def gradient(mode):
    planes = REAL.transpose(2, 0, 1)
    return np.dstack([np.hypot(ndimage.sobel(p, 0, mode=mode), ndimage.sobel(p, 1, mode=mode)) for p in planes])


def blurred(mode):
    return ndimage.gaussian_filter(REAL, (2, 2, 0), mode=mode, truncate=3)


# The step, the peer's result for a border, and the tolerance.
STENCILS = [
    ("blur 2", blurred, 0.55),
    ("box 4", lambda mode: ndimage.uniform_filter(REAL, square(9), mode=mode), 0.501),
    (
        "convolve 1,-2,3,0,1;4,5,-6,2,2;0,1,9,1,-3",
        lambda m: ndimage.correlate(REAL, KERNEL[..., None] / 18, mode=m),
        0.501,
    ),
    ("sharpen 2,1.5", lambda mode: REAL + 1.5 * (REAL - blurred(mode)), 1.35),  # ours rounds the blur first
    ("sobel", gradient, 0.501),
    ("median 1", lambda mode: ndimage.median_filter(PHOTO, square(3), mode=mode), 0),
    ("median 2", lambda mode: ndimage.median_filter(PHOTO, square(5), mode=mode), 0),
    ("median 6", lambda mode: ndimage.median_filter(PHOTO, square(13), mode=mode), 0),
    ("erode 3", lambda mode: ndimage.grey_erosion(PHOTO, square(7), mode=mode), 0),
    ("dilate 20", lambda mode: ndimage.grey_dilation(PHOTO, square(41), mode=mode), 0),
    ("open 2", lambda mode: ndimage.grey_opening(PHOTO, square(5), mode=mode), 0),
    ("close 2", lambda mode: ndimage.grey_closing(PHOTO, square(5), mode=mode), 0),
]
OTHERS = [
    ("gray", lambda: GRAY, 0),
    ("bilateral 2,40", lambda: cv2.bilateralFilter(PHOTO, 9, 40, 2, borderType=cv2.BORDER_REPLICATE), 1),
    ("threshold 99", lambda: cv2.threshold(GRAY, 99, 255, cv2.THRESH_BINARY)[1], 0),
    ("threshold otsu", lambda: cv2.threshold(GRAY, 0, 255, cv2.THRESH_OTSU)[1], 0),
    ("adaptive-threshold 5,3", lambda: cv2.adaptiveThreshold(GRAY, 255, cv2.ADAPTIVE_THRESH_MEAN_C, 0, 11, 3), 0),
    ("invert", lambda: ImageOps.invert(IMAGE), 0),
    ("brightness 70", lambda: cv2.convertScaleAbs(PHOTO, beta=70), 0),
    ("contrast 1.5", lambda: cv2.addWeighted(PHOTO, 1.5, PHOTO, 0, -63.75), 0),
    ("gamma 2.2", lambda: 255 * cv2.pow(REAL / 255, 1 / 2.2), 0.501),
    ("saturation 1.5", lambda: ImageEnhance.Color(IMAGE).enhance(1.5), 1),
    ("sepia", lambda: cv2.transform(REAL, SEPIA), 0.55),
    ("color-matrix 0,0,1,9;0,2,0,0;1,0,0,-9", lambda: IMAGE.convert("RGB", (0, 0, 1, 9, 0, 2, 0, 0, 1, 0, 0, -9)), 0),
    ("equalize", lambda: cv2.equalizeHist(PHOTO.reshape(61, -1)).reshape(PHOTO.shape), 0),
    ("auto-contrast", lambda: cv2.normalize(REAL, None, 0, 255, cv2.NORM_MINMAX), 0.501),
    ("resize 40x40", lambda: IMAGE.resize((40, 29), Image.LANCZOS), 0),
    ("crop 30x20+5+7", lambda: IMAGE.crop((5, 7, 35, 27)), 0),
    ("rotate 90", lambda: IMAGE.rotate(-90, expand=True), 0),
    ("flip", lambda: ImageOps.flip(IMAGE), 0),
    ("flop", lambda: ImageOps.mirror(IMAGE), 0),
]


def ours(step, *options, samples=PHOTO):
    return filtered(write_pam("in.pam", samples), *f"--{step}".split(), *options)


@pytest.mark.parametrize("border", MODES)
@pytest.mark.parametrize("step, peer, tolerance", STENCILS, ids=[case[0] for case in STENCILS])
def test_stencils(step, peer, tolerance, border):
    assert_near(ours(step, "--border", border), np.clip(peer(MODES[border]), 0, 255), tolerance)


@pytest.mark.parametrize("step, peer, tolerance", OTHERS, ids=[case[0] for case in OTHERS])
def test_others(step, peer, tolerance):
    assert_near(ours(step), np.clip(np.atleast_3d(np.asarray(peer())), 0, 255), tolerance)


def test_flatten():
    samples = noise(channels=4)
    expected = Image.alpha_composite(Image.new("RGBA", (24, 16), "#20c0ff"), Image.fromarray(samples))
    assert_near(ours("flatten", "--background", "#20c0ff", samples=samples), pillow_samples(expected)[..., :3])


def test_every_filter_has_a_peer():
    listed = run("--help").stdout.decode()
    names = re.findall(r"^  --([a-z-]+)", listed, re.MULTILINE)
    filters = {
        name for name in names if b"Example:" in subprocess.run(command("--help", name), capture_output=True).stdout
    }
    in_other_files = {"canny", "clahe", "deskew", "lut", "overlay", "pad", "trim"}  # test_finishing, test_steps
    assert filters == {case[0].split()[0] for case in STENCILS + OTHERS} | {"flatten"} | in_other_files


@pytest.mark.parametrize("method", ["lanczos", "bicubic", "bilinear", "box", "nearest"])
def test_resize_equals_pillow(method):
    random = np.random.default_rng(len(method))
    for round in range(60):
        width, height, new_width, new_height = (int(side) for side in np.exp(random.uniform(1.4, 6, 4)))
        samples = noise(width, height, 1 + round % 2 * 2, seed=round)
        if round % 3 == 0:
            samples = samples // 128 * 255
        image = Image.fromarray(samples if round % 2 else samples[..., 0])
        resample = getattr(Image, method.upper())
        if int(Image.__version__.split(".")[0]) >= 13 and height - new_height > 2 * (width - new_width):
            # Left alone, it would make the vertical pass first.
            image = image.resize((new_width, height), resample)
        expected = image.resize((new_width, new_height), resample)
        assert_near(ours(f"resize {new_width}x{new_height}!,{method}", samples=samples), pillow_samples(expected))


@pytest.mark.parametrize("channels, depth", [(1, 8), (3, 8), (4, 16)])
def test_ssim_and_psnr_equal_scikit_image(channels, depth):
    a = noise(1100, 40, channels, depth) | 1
    b = a.copy()
    b[15:, 300:] = ndimage.uniform_filter(a, square(2))[15:, 300:]
    found = json.loads(run("diff", "--json", write_pam("a.pam", a), write_pam("b.pam", b), status=1).stdout)
    top = 2**depth - 1
    ssim = metrics.structural_similarity(
        a, b, data_range=top, channel_axis=2, gaussian_weights=True, use_sample_covariance=False
    )
    assert found["ssim"] == pytest.approx(ssim, abs=1e-7)
    assert found["psnr"] == pytest.approx(metrics.peak_signal_noise_ratio(a, b, data_range=top), abs=1e-3)
