"""Shows that the simulated device bites: plants one bug at a time in a copy, and expects the tests to fail."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CASE = "every_type_border_tile_height_and_stream_count"
# Those in a header come last, since putting one back builds most kernels again.
MUTATIONS = {
    "no wait for a stream": ("engine/queue.c", " && gpu->api->wait(queue->stream, gpu->timeout, error)", ""),
    "no barrier between a blur's passes": ("kernels/blur.cu", "__syncthreads();", ""),
    "no barrier after staging a tile": ("kernels/tile.cuh", "await_copies();\n    __syncthreads();", ""),
    "a halo's last rows not loaded": ("kernels/tile.cuh", "? top + rows :", "? top + rows - 1 :"),
}


def tests_pass(copy):
    subprocess.run(["make", "-s", "build/unit-tests"], cwd=copy, check=True, stdout=subprocess.DEVNULL, close_fds=False)
    done = subprocess.run(["build/unit-tests"], cwd=copy, env=os.environ | {"CK_RUN_CASE": CASE}, capture_output=True)
    return done.returncode == 0


def copy_tree(copy):
    """With the objects and their times, so that only what is mutated builds again. nvcc's are never run."""
    others = shutil.ignore_patterns(".*", "address", "thread", "fuzz", "tidy", "minimal", "linters", "deb")
    shutil.copytree(ROOT, copy, ignore=others, dirs_exist_ok=True)
    with (copy / "Makefile").open("a") as makefile:
        makefile.write("$(KERNEL_OBJECTS): NVCC := true\n")


def main():
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch)
        copy_tree(copy)
        assert tests_pass(copy), "the tests fail with no bug planted"
        missed = 0
        for name, (path, right, wrong) in MUTATIONS.items():
            source = (copy / path).read_text()
            assert right in source, f"{path} no longer holds {right!r}"
            (copy / path).write_text(source.replace(right, wrong, 1))
            survived = tests_pass(copy)
            print("MISSED" if survived else "caught", name, flush=True)
            missed += survived
            (copy / path).write_text(source)
    sys.exit(missed)


if __name__ == "__main__":
    main()
