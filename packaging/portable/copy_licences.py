"""Copies the licence texts of a conda environment's packages, and refuses GPL. usage: copy_licences.py PREFIX FOLDER"""

import json
import shutil
import sys
from pathlib import Path

NEVER_SHIPPED = {"sysroot_linux-64", "kernel-headers_linux-64", "libheif", "libjxl", "libarchive"}
# These hold the headers of libexpat and libzlib, under the same texts.
HEADERS = {"expat", "zlib"}


def main(prefix: Path, folder: Path) -> None:
    for record in prefix.glob("conda-meta/*.json"):
        package = json.loads(record.read_text())
        name = package["name"]
        if name in NEVER_SHIPPED | HEADERS:
            continue
        if "GPL" in package["license"]:
            sys.exit(f"{name} cannot be bundled: its licence is {package['license']}")
        shutil.copytree(Path(package["link"]["source"], "info/licenses"), folder / name.removesuffix("_linux-64"))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
