"""Puts the library and the command in the wheel: built here with `make`, or by `make wheel` beforehand."""

import os
import subprocess
import sysconfig
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface

# A folder of files for the package.
PREBUILT = os.environ.get("GPUFILTER_PREBUILT")


class Scripts(MetadataHookInterface):  # type: ignore[misc]
    def update(self, metadata: dict[str, Any]) -> None:
        metadata["scripts"] = {"gpufilter": "_gpufilter_command:main"} if PREBUILT else {}


class Binaries(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if PREBUILT:
            build_data["force_include"][PREBUILT] = "gpufilter"
            build_data["force_include"]["bindings/python/_gpufilter_command.py"] = "_gpufilter_command.py"
        else:
            subprocess.run(["make", "BUILD=build", "all", "libraries"], cwd=self.root, check=True)
            build_data["force_include"]["build/libgpufilter.so.1"] = "gpufilter/libgpufilter.so.1"
            build_data["shared_scripts"]["build/gpufilter"] = "gpufilter"
        # ctypes needs no particular Python.
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")
        build_data["pure_python"] = False
