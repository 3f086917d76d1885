"""Shows that the simulated device bites: plants one bug at a time in a copy, and expects the tests to fail."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TUNED = "tuned_kernels_take_their_cases"
SHARING = "real_jobs_share_every_launch"
# Those in a header come last, since putting one back builds most kernels again.
MUTATIONS = {
    "no wait for a stream": ("engine/gpu/gpu.c", " && gpu->api->wait(", " || gpu->api->wait(", TUNED),
    "no launch is shared": ("engine/gpu/wave_launch.c", "if (all->layers && ", "if (0 && ", SHARING),
    "no wait for a wave": (
        "engine/gpu/wave_launch.c",
        "stranded = !gf_gpu_wait",
        "stranded = 0 && !gf_gpu_wait",
        SHARING,
    ),
    "no barrier between a blur's passes": ("kernels/filters/blur.cu", "__syncthreads();", "", TUNED),
    "no barrier after staging a tile": (
        "kernels/filters/tile.cuh",
        "await_copies();\n    __syncthreads();",
        "",
        TUNED,
    ),
    "a halo's last rows not loaded": ("kernels/filters/tile.cuh", "? top + rows :", "? top + rows - 1 :", TUNED),
    "a layer runs on the whole grid": (
        "kernels/common/prelude.cuh",
        "(int)blockIdx.x < layer.blocks_x && ",
        "",
        SHARING,
    ),
}


def tests_pass(copy, case):
    """Stops at the first failure."""
    subprocess.run(
        ["make", "-s", "CXXFLAGS=-O0", "build/unit-tests"],
        cwd=copy,
        check=True,
        stdout=subprocess.DEVNULL,
        close_fds=False,
    )
    settings = os.environ | {"CK_RUN_CASE": case, "CK_TAP_LOG_FILE_NAME": "-", "GPUFILTER_ONE_IN": "5"}
    with subprocess.Popen(
        ["build/unit-tests"],
        cwd=copy,
        env=settings,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # Check passes a SIGTERM on to its whole process group
    ) as tests:
        if any(line.startswith(b"not ok") for line in tests.stdout):
            tests.terminate()
    return tests.returncode == 0


def copy_tree(copy):
    """With the objects and their times, so that only what is mutated builds again. nvcc's are never run."""
    others = shutil.ignore_patterns(
        ".*",
        "address",
        "thread",
        "fuzz",
        "lint",
        "tidy",
        "minimal",
        "linters",
        "deb",
        "cuda-old",
        "arm64",
        "kit",
        "python",
    )
    shutil.copytree(ROOT, copy, ignore=others, dirs_exist_ok=True)
    with (copy / "Makefile").open("a") as makefile:
        makefile.write("$(KERNEL_OBJECTS): override NVCC := true\n")


def main():
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch)
        copy_tree(copy)
        assert tests_pass(copy, TUNED) and tests_pass(copy, SHARING), "the tests fail with no bug planted"
        missed = 0
        for name, (path, right, wrong, case) in MUTATIONS.items():
            source = (copy / path).read_text()
            assert right in source, f"{path} no longer holds {right!r}"
            (copy / path).write_text(source.replace(right, wrong, 1))
            survived = tests_pass(copy, case)
            print("MISSED" if survived else "caught", name, flush=True)
            missed += survived
            (copy / path).write_text(source)
    sys.exit(missed)


if __name__ == "__main__":
    main()
