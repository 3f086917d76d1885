"""Tar shards and batches of files, for Ray Data's `map_batches` or a loop of your own. Ray itself is not imported.

    ray.data.from_items(shards).map_batches(
        ConvertShards, fn_constructor_args=["--resize 224x224!", "small"], batch_size=1, compute=ActorPoolStrategy()
    )

Each object makes one context when it is first called, in whichever process that is, and keeps it.
"""

import ctypes
import os
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from gpufilter import _files, _native
from gpufilter._context import Backend, Handle, new_handle
from gpufilter._errors import Error, ImageWarning, Status
from gpufilter._sources import path_of

__all__ = ["ConvertImages", "ConvertShards", "ShardResult"]

Columns = dict[str, NDArray[Any]]
_FAULTS_OF_A_FILE = Status.BAD_FILE, Status.UNSUPPORTED, Status.LIMIT, Status.BAD_ARGUMENT


@dataclass(frozen=True)
class ShardResult:
    """What an output shard holds. `errors` has the members that took their samples out, by name."""

    members: int
    images: int
    images_on_gpu: int
    bytes: int
    failed_samples: int
    errors: dict[str, Error]


def _column_of(values: Sequence[object]) -> NDArray[np.object_]:
    """NumPy's own type for bytes would drop their trailing zeros."""
    return np.fromiter(values, object, len(values))


class _Converter:
    def __init__(
        self,
        chain: str,
        *,
        backend: Backend = "auto",
        gpus: Sequence[int] | Literal["all"] | None = None,
        threads: int | None = None,
        max_pixels: int | None = None,
        max_memory: int | None = None,
        max_gpu_memory: int | None = None,
        allow_files: bool = False,
        **options: Any,
    ) -> None:
        self._chain, self._allow_files, self._options = chain, allow_files, options
        self._config: dict[str, Any] = {
            "backend": backend,
            "gpus": gpus,
            "threads": _native.count(threads, "threads"),
            "max_pixels": max_pixels,
            "max_memory": max_memory,
            "max_gpu_memory": _native.count(max_gpu_memory, "max_gpu_memory", 64),
        }
        self._handles = dict[int, Handle]()  # by process
        with _native.parsed(chain, allow_files):
            _files.output_options(**options)
        # The GPU may be another machine's, so this checks all but that.
        anywhere: dict[str, Any] = {"backend": "auto" if backend == "gpu" else backend}
        new_handle(**self._config | anywhere)

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_handles": {}}

    def _own_handle(self) -> Handle:
        if os.getpid() not in self._handles:
            self._handles.setdefault(os.getpid(), new_handle(**self._config))
        return self._handles[os.getpid()]

    def _interruptibly(self, work: Callable[[Handle], None]) -> None:
        """On a thread of its own, since this one sees no signal while it is in the library."""
        handle, failures, busy = self._own_handle(), list[Exception](), threading.Lock()

        def run(outcome: list[Exception]) -> None:
            try:
                work(handle)
            except Exception as failure:  # noqa: BLE001
                outcome.append(failure)
            finally:
                del outcome  # a failure holds this frame, and the cycle would keep the context
                busy.release()

        busy.acquire()
        try:
            threading.Thread(target=run, args=[failures], daemon=True).start()
            while not busy.acquire(timeout=_native.SECONDS_BETWEEN_SIGNALS):
                continue
        except BaseException:
            self._handles.pop(os.getpid(), None)
            _native.library.gpufilter_context_cancel(handle)
            raise
        if failures:
            raise failures.pop()


class ConvertShards(_Converter):
    """Filters the images in WebDataset tar shards, and writes the bytes that the command would.

    folder: for the outputs of a batch, which keep their inputs' names. No two may have the same.
    column: of a batch, with the shards' paths.
    skip_existing: leave a shard of a batch alone if its output is there.
    keep_extension: with a format, a.png becomes a.png.jpg and not a.jpg, and b.jpg becomes b.jpg.jpg.
    gpus: "all", or a list of indices. By default it takes the freest that it can see.
    threads: by default, as many as there are CPUs.
    max_gpu_memory: its share of each GPU, in bytes.

    The other arguments are those of `gpufilter.convert`, but for the timeout.
    """

    def __init__(
        self,
        chain: str = "",
        folder: str | os.PathLike[str] | None = None,
        *,
        column: str = "item",
        skip_existing: bool = False,
        keep_extension: bool = False,
        **arguments: Any,
    ) -> None:
        super().__init__(chain, **arguments)
        self._folder, self._column = folder, column
        self._skip_existing, self._keep_extension = skip_existing, keep_extension

    def convert(self, source: str | os.PathLike[str], output: str | os.PathLike[str]) -> ShardResult:
        """Converts one shard. A damaged one raises Error, and leaves no output.

        An interrupt also cancels other threads' calls on this object.
        """
        errors, notes = dict[str, Error](), dict[bytes, str]()

        def take_notice(user: object, pointer: Any) -> None:
            notice = pointer.contents
            name, message = os.fsdecode(notice.member), notice.message.decode(errors="replace")
            if notice.status:
                errors[name] = Error(notice.status, message)
            elif len(notes) < 20:
                notes.setdefault(notice.lost_part or notice.message, f"{name!r}, perhaps among others: {message}")

        size, on_notice = ctypes.sizeof(_native.Shard), _native.OnNotice(take_notice)
        shard = _native.Shard(size, path_of(source), path_of(output), self._keep_extension, on_notice)
        options, done = _files.output_options(**self._options), _native.ShardResult(ctypes.sizeof(_native.ShardResult))
        # An object that lives on will have more.
        options.batch_size = 1000

        def run(handle: Handle) -> None:
            with _native.parsed(self._chain, self._allow_files) as steps:
                _native.call("run_shard", handle, steps, byref(shard), byref(options), byref(done))

        self._interruptibly(run)
        for note in notes.values():
            warnings.warn(note, ImageWarning, stacklevel=2)
        counts = done.members, done.images, done.filtered_on_gpu, done.bytes, done.failed_samples
        return ShardResult(*counts, dict(sorted(errors.items())))

    def _row_for(self, source: str, output: Path) -> tuple[str, int, int, str]:
        if self._skip_existing and output.exists() and os.path.realpath(output) != os.path.realpath(source):
            return "exists", 0, 0, ""
        try:
            done = self.convert(source, output)
        except Error as failure:
            if failure.status not in _FAULTS_OF_A_FILE:
                raise
            return "failed", 0, 0, str(failure)
        messages = (f"{name!r}: {error}" for name, error in done.errors.items())
        return "written", done.images, done.failed_samples, "\n".join(messages)

    def __call__(self, batch: Mapping[str, Any]) -> Columns:
        """Gives a row for each shard: its input, output, status, images, failed_samples and error.

        The status is "written", "exists" or "failed". A failure of the disk or the GPU is raised.
        """
        if self._folder is None:
            raise ValueError("converting a batch needs a folder for the outputs")
        sources = [os.fspath(source) for source in batch[self._column]]
        outputs = [Path(self._folder, Path(source).name) for source in sources]
        if len(set(outputs)) < len(outputs):
            raise ValueError("two of these shards have the same name")
        os.makedirs(self._folder, exist_ok=True)
        rows = [
            (source, str(output), *self._row_for(source, output))
            for source, output in zip(sources, outputs, strict=True)
        ]
        names = ["input", "output", "status", "images", "failed_samples", "error"]
        return {name: np.array([row[index] for row in rows]) for index, name in enumerate(names)}


class ConvertImages(_Converter):
    """Filters a column of image files' bytes, such as `ray.data.read_binary_files` gives.

    A bad file's bytes become None, and the new column `error_column` says why. It is empty for the others. The other
    arguments are those of ConvertShards.
    """

    def __init__(
        self, chain: str = "", *, column: str = "bytes", error_column: str = "error", **arguments: Any
    ) -> None:
        super().__init__(chain, **arguments)
        self._column, self._error_column = column, error_column

    def __call__(self, batch: Mapping[str, Any]) -> Columns:
        if self._error_column in batch:
            raise ValueError(f"the batch has a column {self._error_column!r} already; give another error_column")
        handle = self._own_handle()

        def convert(data: bytes | None) -> tuple[bytes | None, str]:
            options = _files.output_options(**self._options)
            options.batch_size = 10**6
            try:
                return _files.run_bytes(data or b"", options, handle, self._chain, self._allow_files, None), ""
            except Error as failure:
                if failure.status not in _FAULTS_OF_A_FILE:
                    raise
                return None, str(failure)

        # A call that waits for the GPU leaves its core free.
        with ThreadPoolExecutor(4 * _native.library.gpufilter_context_threads(handle)) as pool:
            made = list(pool.map(convert, batch[self._column]))
        files, errors = (_column_of([row[index] for row in made]) for index in range(2))
        return {**batch, self._column: files, self._error_column: errors}
