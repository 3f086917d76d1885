"""What the package raises and warns of."""

import enum


class Status(enum.IntEnum):
    """Why a call failed. These are the values of gpufilter_status."""

    BAD_ARGUMENT = 1
    BAD_FILE = 2
    UNSUPPORTED = 3
    IO = 4
    LIMIT = 5
    NO_MEMORY = 6
    NO_GPU = 7
    NO_GPU_MEMORY = 8
    GPU_FAILED = 9
    TIMEOUT = 10
    MISMATCH = 11
    CANCELLED = 12
    BUSY = 13


class Error(Exception):
    """The library refused or failed. `status` equals one of Status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.status, *self.args), self.__dict__


class CannotMatch(Error, ValueError):
    """A transform does what gpufilter cannot do with the same bits."""

    def __init__(self, message: str) -> None:
        super().__init__(Status.UNSUPPORTED, message)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), self.args


class ImageWarning(UserWarning):
    """The result lacks part of the source, such as its alpha or further pages, or the source was irregular."""
