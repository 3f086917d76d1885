"""Runs programs and prints tables, for the benchmark scripts."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]


@dataclass
class Usage:
    seconds: float
    peak_mb: float
    status: int
    messages: str


def measure(command: Command, check: bool = True) -> Usage:
    """Time a whole process. The peak memory is the one that --stats prints, if the command has that."""
    start = time.perf_counter()
    done = subprocess.run(command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True, check=False)
    seconds = time.perf_counter() - start
    if check and done.returncode:
        raise SystemExit(done.stderr)
    peaks = [line.split()[2] for line in done.stderr.splitlines() if line.startswith("peak memory")]
    return Usage(seconds, float(peaks[0]) * 2**20 / 1e6 if peaks else 0, done.returncode, done.stderr)


def rows_of(command: Command) -> list[list[str]]:
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return [line.split("\t") for line in output.splitlines()]


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n### {title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(row) + " |", flush=True)


def describe_machine(program: Path) -> bool:
    """Print the hardware, and say whether it has a GPU."""
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.split(": ")[1] for line in lines if line.startswith("model name")), "CPU")
    devices = rows_of([program, "devices"])[0][0]
    print(f"{model}, {len(os.sched_getaffinity(0))} cores. {devices}")
    return devices.startswith("GPU")


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """In memory where there is room, so that the disk is not what is measured."""
    roomy = os.path.isdir("/dev/shm") and shutil.disk_usage("/dev/shm").free > 20e9
    return tempfile.TemporaryDirectory(dir="/dev/shm" if roomy else None)
