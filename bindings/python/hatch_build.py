"""Builds the library and the command with `make`, and puts them in the wheel."""

import subprocess
import sysconfig
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Make(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        subprocess.run(["make", "BUILD=build", "all", "libraries"], cwd=self.root, check=True)
        build_data["force_include"]["build/libgpufilter.so.1"] = "gpufilter/libgpufilter.so.1"
        build_data["shared_scripts"]["build/gpufilter"] = "gpufilter"
        # ctypes needs no particular Python.
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")
        build_data["pure_python"] = False
