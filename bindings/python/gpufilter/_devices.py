"""Which GPU the caller means."""

import re
import sys
from ctypes import byref, c_int

from gpufilter import _native


def of_torch() -> int | None:
    """PyTorch's current device, if it has started CUDA. It may not have told the driver yet."""
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    return int(cuda.current_device()) if cuda and cuda.is_initialized() else None


def named(device: object) -> int | None:
    """For "cpu", which is None, "cuda", "cuda:1", or a torch.device."""
    match = re.fullmatch(r"cpu(?::0)?|(cuda)(?::(\d{1,4}))?", str(device))
    if not match:
        raise ValueError(f'device must be "cpu", "cuda" or "cuda:N", not {device!r}')
    if match[2] or not match[1]:
        return int(match[2]) if match[2] else None
    if (current := of_torch()) is not None:
        return current
    index = c_int()
    _native.call("device_current", byref(index))
    return index.value


def of_array(array: object) -> int | None:
    locate = getattr(array, "__dlpack_device__", None)
    return int(locate()[1]) if locate else named("cuda")
