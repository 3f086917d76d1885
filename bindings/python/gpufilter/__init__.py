"""Image filters that give the same pixels on an NVIDIA GPU and on the CPU.

    gpufilter.probe("photo.jpg").width
    pixels = gpufilter.load(data, "--resize 256x256")
    thumbnail = gpufilter.convert(data, "--resize 800x800", format="webp", strip=True)

A chain is the command's filters, as text. Calls release the GIL, and any number of threads may make them.
"""

from gpufilter._context import Context
from gpufilter._errors import Error, ImageWarning, Status
from gpufilter._files import Info, convert, load, probe

__all__ = ["Context", "Error", "ImageWarning", "Info", "Status", "convert", "load", "probe"]
