"""from_hf against the Pillow-based processors of transformers, which need no PyTorch."""

import gpufilter as gf
import numpy as np
import pytest
from routes import MEAN, STD, assert_same_bits, check_corpus, noise_files, opened, required

pytestmark = pytest.mark.filterwarnings("ignore:Palette images")
transformers = required("transformers")


def processor(family, **settings):
    name = f"{family}ImageProcessor"
    return (getattr(transformers, f"{name}Pil", None) or getattr(transformers, name))(**settings)


def pixel_values(made, images):
    images = [image if getattr(made, "do_convert_rgb", None) else image.convert("RGB") for image in images]
    # Without the format, version 4 takes a height of 1 or 3 for the channels.
    return made(images, return_tensors="np", input_data_format="channels_last")["pixel_values"]


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("CLIP", {}),
        ("Siglip", {}),
        ("ViT", {}),
        ("Bit", {"size": {"shortest_edge": 256}, "image_mean": MEAN, "image_std": STD}),  # DINOv2's
        ("Qwen2VL", {"min_pixels": 56 * 56, "max_pixels": 28 * 28 * 200}),
    ],
)
def test_the_corpus(device, family, settings):
    made = processor(family, **settings)
    check_corpus(gf.from_hf(made), lambda image: np.squeeze(pixel_values(made, [image])), device)


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("CLIP", {"size": {"shortest_edge": 21}, "crop_size": {"height": 30, "width": 16}, "resample": 1}),
        ("CLIP", {"do_resize": False, "crop_size": {"height": 41, "width": 41}, "do_normalize": False}),
        ("ViT", {"size": {"height": 9, "width": 31}, "rescale_factor": 1 / 127.5, "image_mean": 1.0, "resample": 0}),
        ("Siglip", {"size": {"height": 16, "width": 16}, "do_rescale": False, "image_std": [50, 60, 70]}),
    ],
)
def test_other_settings(device, family, settings):
    made, files = processor(family, **settings), noise_files((90, 61), (33, 70), (40, 40), (7, 300), (12, 9))
    assert_same_bits(gf.from_hf(made)(files, device=device), pixel_values(made, map(opened, files)))


@pytest.mark.parametrize("settings", [{}, {"patch_size": 5, "merge_size": 3, "temporal_patch_size": 1}])
def test_patches_at_any_size(device, settings):
    made = processor("Qwen2VL", min_pixels=2000, max_pixels=9000, **settings)
    sizes = [*np.random.default_rng(0).integers(4, 200, (40, 2)).tolist(), (42, 70), (14, 98), (1000, 5), (56, 56)]
    files, pre = noise_files(*sizes), gf.from_hf(made)
    expected = made([opened(file) for file in files], return_tensors="np")
    batch = pre([*files, b"", *noise_files((1005, 5))], device=device)
    assert_same_bits(batch, expected["pixel_values"])
    assert batch.image_grid_thw.tolist() == [*expected["image_grid_thw"].tolist(), [1, 0, 0], [1, 0, 0]]
    assert len(batch) == len(files) + 2 and "200 times" in str(batch.errors[len(files) + 1])
    cut = pre([files[0][:-200], files[1]], device=device)
    rows = cut.image_grid_thw[0].prod()
    assert list(cut.errors) == [0] and rows and not np.asarray(cut)[:rows].any()
    assert_same_bits(np.asarray(cut)[rows:], pixel_values(made, [opened(files[1])]))


def test_what_cannot_be_matched_is_refused_by_name():
    changed = processor("ViT")
    changed.rescale = lambda image, *_, **__: image / 256
    for made, saying in [
        (processor("ConvNext"), "ConvNext"),
        (processor("CLIP", resample=5), "resizes by"),
        (processor("CLIP", size={"shortest_edge": 9, "longest_edge": 20}), "longest_edge"),
        (processor("Qwen2VL", do_resize=False), "do_resize"),
        (changed, "other values"),
        (None, "NoneType"),
    ]:
        with pytest.raises(gf.CannotMatch, match=saying):
            gf.from_hf(made)


def test_a_processor_that_uses_torchvision_is_refused():
    pytest.importorskip("torchvision")
    is_usual = hasattr(transformers, "CLIPImageProcessorPil")
    with pytest.raises(gf.CannotMatch, match='backend="pil"'):
        gf.from_hf(transformers.CLIPImageProcessor() if is_usual else transformers.CLIPImageProcessorFast())
