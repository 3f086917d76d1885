"""from_torchvision against torchvision itself, and batches in PyTorch."""

import subprocess
import sys

import gpufilter as gf
import numpy as np
import pytest
from routes import MEAN, STD, assert_same_bits, check_corpus, noise_files, opened

pytestmark = pytest.mark.filterwarnings("ignore:Palette images")
torch = pytest.importorskip("torch")
torchvision = pytest.importorskip("torchvision")
v1, v2 = torchvision.transforms, pytest.importorskip("torchvision.transforms.v2")
FILES = noise_files((90, 61), (33, 70), (40, 40), (7, 300), (12, 9))
BICUBIC = v1.InterpolationMode.BICUBIC

USUAL = {
    "v1": v1.Compose([v1.Resize(256), v1.CenterCrop(224), v1.ToTensor(), v1.Normalize(MEAN, STD)]),
    "v2": v2.Compose(
        [
            v2.Resize(235, BICUBIC),
            v2.CenterCrop(224),
            v2.ToImage(),
            v2.ToDtype(torch.float32, scale=True),
            v2.Normalize(MEAN, STD),
        ]
    ),
    "weights": torchvision.models.ResNet50_Weights.IMAGENET1K_V2.transforms(),
}


@pytest.mark.parametrize("name", USUAL)
def test_the_corpus(device, name):
    check_corpus(gf.from_torchvision(USUAL[name]), lambda image: USUAL[name](image.convert("RGB")), device)


@pytest.mark.parametrize("v", [v1, v2], ids=["v1", "v2"])
def test_other_transforms(device, v):
    for steps in [
        [v.Resize((21, 34), v1.InterpolationMode.NEAREST_EXACT), v.PILToTensor()],
        [v.CenterCrop((50, 35)), v.Resize(20, v1.InterpolationMode.LANCZOS), v.CenterCrop(9), v1.ToTensor()],
        [v.Grayscale(), v.Resize([16]), v1.ToTensor(), v.CenterCrop(19), v.Normalize([0.13], [0.3])],
        [v.Compose([v.Resize((8, 8)), v.Grayscale(3)]), v.PILToTensor(), v.ConvertImageDtype(torch.float32)],
        [v2.Resize(None, max_size=50), v.CenterCrop(50), v2.ToImage(), v2.ToDtype(torch.float32)],
    ]:
        transform = v.Compose(steps)
        expected = torch.stack([transform(opened(file)) for file in FILES])
        assert_same_bits(gf.from_torchvision(transform)(FILES, device=device), expected, transform)


def test_boxes_are_resized_crops(device):
    transform = v1.Compose([v1.Resize((24, 24)), v1.Grayscale(), v1.ToTensor()])
    pre = gf.from_torchvision(transform)
    boxes = gf.random_boxes(pre.sizes(FILES), rng=0)
    expected = [
        transform(v1.functional.resized_crop(opened(file), y, x, height, width, (24, 24)))
        for file, (x, y, width, height) in zip(FILES, boxes.tolist(), strict=True)
    ]
    assert_same_bits(pre(FILES, boxes=torch.from_numpy(boxes), device=device), torch.stack(expected))


class OwnResize(v1.Resize):
    pass


@pytest.mark.parametrize(
    ("steps", "saying"),
    [
        ([v1.RandomResizedCrop(224), v1.ToTensor()], "RandomResizedCrop.*boxes"),
        ([v2.RandomHorizontalFlip(), v1.ToTensor()], "RandomHorizontalFlip.*flops"),
        ([v1.ColorJitter(0.1), v1.ToTensor()], "ColorJitter"),
        ([OwnResize(8), v1.ToTensor()], "OwnResize"),
        ([lambda image: image, v1.ToTensor()], "lambda"),
        ([v2.ToImage(), v2.Resize(8)], "Resize of a tensor"),
        ([v1.Resize(8, max_size=9), v1.ToTensor()], "max_size"),
        ([v1.Resize(8, v1.InterpolationMode.HAMMING), v1.ToTensor()], "HAMMING"),
        ([v2.ToImage(), v2.ToDtype(torch.float16, scale=True)], "float16"),
        ([v1.ToTensor(), v1.Normalize(MEAN, STD), v1.Normalize(MEAN, STD)], "Normalize"),
        ([v1.ToTensor(), v1.Normalize(MEAN, STD), v1.CenterCrop(999)], "CenterCrop"),
        ([v1.Resize(8)], "no tensor"),
    ],
)
def test_what_cannot_be_matched_is_refused_by_name(steps, saying):
    with pytest.raises(gf.CannotMatch, match=saying):
        gf.from_torchvision(v1.Compose(steps))


def test_types_round_as_pytorchs(device):
    pre = gf.Preprocess(32, 32, mean=MEAN, std=STD)
    exact = torch.from_dlpack(pre([torch.frombuffer(bytearray(file), dtype=torch.uint8) for file in FILES]))
    for dtype in torch.float32, torch.float16, torch.bfloat16:
        tensor = torch.from_dlpack(pre(FILES, device=torch.device(device), dtype=dtype))
        assert (tensor.device.type, tensor.dtype) == (device, dtype) and tensor.is_contiguous()
        assert torch.equal(tensor.cpu(), exact.to(dtype))


@pytest.mark.parametrize("on_side_stream", [False, True])
def test_memory_waits_for_queued_work(gpu, on_side_stream):
    pre, copies = gf.Preprocess(32, 32), []
    with torch.cuda.stream(torch.cuda.Stream() if on_side_stream else None):
        torch.zeros(1, device=gpu).clone()  # loading a kernel would wait for the device
        for file in FILES * 3:
            tensor = torch.from_dlpack(pre([file], device=gpu))
            torch.cuda._sleep(30_000_000)
            copies.append(tensor.clone())
            del tensor
    torch.cuda.synchronize()
    assert_same_bits(torch.cat(copies).cpu(), pre(FILES * 3))


def test_cupy_and_numpy_take_a_batch_from_the_gpu(gpu):
    cupy, pre = pytest.importorskip("cupy"), gf.Preprocess(32, 32)
    batch = pre(FILES, device=gpu)
    assert_same_bits(cupy.from_dlpack(batch).get(), pre(FILES))
    assert_same_bits(np.from_dlpack(batch, device="cpu"), pre(FILES))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_data_loaders_workers():
    pre = gf.Preprocess(32, 32)
    batches = torch.utils.data.DataLoader(FILES, 2, num_workers=2, collate_fn=pre)
    assert_same_bits(torch.cat([torch.from_dlpack(batch) for batch in batches]), pre(FILES))


def test_importing_brings_in_no_framework():
    program = "import gpufilter, sys; assert not {'torch', 'PIL', 'transformers'} & set(sys.modules)"
    subprocess.run([sys.executable, "-Bc", program], cwd=gf.__path__[0] + "/..", check=True)
