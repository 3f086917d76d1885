"""DLPack capsules for memory that NumPy cannot describe: bfloat16, and that of a GPU.

A capsule needs a deleter that is safe on any thread, during an exception and at exit, which a ctypes callback is not.
So NumPy makes one for an array that stands in, and the description in it is then corrected.
"""

import ctypes
import math
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_void_p, py_object
from typing import Any

import numpy as np

CPU, CUDA = 1, 2
_TYPES = {"uint8": (1, 8), "float16": (2, 16), "float32": (2, 32), "bfloat16": (4, 16)}  # a code, and bits
_HEADER_BYTES = {b"dltensor": 0, b"dltensor_versioned": 32}
_HAS_VERSIONS = np.lib.NumpyVersion(np.__version__) >= "2.1.0"

_name_of = ctypes.PYFUNCTYPE(c_char_p, py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_pointer_of = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))
_ONE_BYTE = c_uint8()


class _Description(ctypes.Structure):
    _fields_ = [
        ("data", c_void_p),
        ("device", c_int32 * 2),
        ("dimensions", c_int32),
        ("type", c_uint8 * 2),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
    ]


class Memory:
    """Lets numpy.asarray view memory, and keep its owner."""

    def __init__(self, owner: object, address: int, shape: tuple[int, ...], kind: str, repeats: bool = False) -> None:
        self.owner = owner
        self.__array_interface__ = {
            "version": 3,
            "data": (address, False),
            "shape": shape,
            "typestr": np.dtype(kind).str,
            "strides": (0,) * len(shape) if repeats else None,
        }


def capsule(
    owner: object,
    address: int,
    shape: tuple[int, ...],
    dtype: str,
    device: tuple[int, int],
    max_version: tuple[int, int] | None,
) -> Any:
    stand_in = np.asarray(Memory(owner, ctypes.addressof(_ONE_BYTE), shape, "uint8", repeats=True))
    made = stand_in.__dlpack__(max_version=max_version) if _HAS_VERSIONS else stand_in.__dlpack__()
    name = _name_of(made)
    description = _Description.from_address(_pointer_of(made, name) + _HEADER_BYTES[name])
    description.data, description.device, description.type = address, device, _TYPES[dtype]
    for axis in range(len(shape) if description.strides else 0):
        description.strides[axis] = math.prod(shape[axis + 1 :])
    return made
