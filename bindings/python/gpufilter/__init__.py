"""Image filters and preprocessing that give the same pixels on an NVIDIA GPU and on the CPU.

    gpufilter.probe("photo.jpg").width
    pixels = gpufilter.load(data, "--resize 256x256")
    thumbnail = gpufilter.convert(data, "--resize 800x800", format="webp", strip=True)
    gpufilter.diff("before.png", "after.png", ignore_antialiasing=True).same
    x = torch.from_dlpack(gpufilter.Preprocess(resize=256, crop=224)(files, device="cuda"))

A chain is the command's filters, as text. Calls release the GIL, and any number of threads may make them.
"""

from gpufilter._batch import Batch
from gpufilter._context import Context
from gpufilter._diff import Difference, diff
from gpufilter._errors import CannotMatch, Error, ImageWarning, Status
from gpufilter._files import Info, convert, load, probe
from gpufilter._preprocess import Preprocess
from gpufilter._torchvision import from_torchvision
from gpufilter._training import random_boxes
from gpufilter._transformers import from_hf

__all__ = [
    "Batch",
    "CannotMatch",
    "Context",
    "Difference",
    "Error",
    "ImageWarning",
    "Info",
    "Preprocess",
    "Status",
    "convert",
    "diff",
    "from_hf",
    "from_torchvision",
    "load",
    "probe",
    "random_boxes",
]
