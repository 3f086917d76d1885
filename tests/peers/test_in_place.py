"""After --flop --in-place, each public file is either as it was, or has everything that is still true."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps
from tool import CORPUS, command, filtered, visible

# Where things lie and how pixels are coded; thumbnails; and what a flop or a turn changes.
NO_LONGER_TRUE = re.compile(
    r"""(SourceFile|(System|ExifTool|Composite|IFD1|MPF0|MPImage\d|Adobe):.*
    |File:(BitDepth|Compression|ImageLength|Num.*Colors|BMPVersion|EncodingProcess|.*Mask|ColorSpace|.*Endpoint|Gamma.*|RenderingIntent)
    |JFIF:(JFIFVersion|Thumbnail.*)|PNG:(BitDepth|ColorType|Interlace|Palette.*|Transparency|ModifyDate|ProfileName)
    |GIF:(BitsPerPixel|ColorResolutionDepth|BackgroundColor|TransparentColor|Duration)|RIFF:BackgroundColor
    |(QuickTime|Track\d):(MediaData.*|.*Date|.*TimeScale|.*FrameRate|AvgBitrate|.*Brands?|Handler.*|Compressor.*)
    |XMP-Container:DirectoryItemLength|File:Image(Width|Height)
    |IFD\d:(T6Options|PageNumber|Strip.*|Tile.*|RowsPerStrip|Compression|Predictor|PlanarConfiguration|FillOrder|SampleFormat)
    |.*:(Orientation|.*Thumbnail|SubjectArea))""",
    re.VERBOSE,
)


def described(folder):
    listing = subprocess.run(["exiftool", "-json", "-n", "-a", "-G1", "-r", folder], capture_output=True).stdout
    return {str(Path(tags["SourceFile"]).relative_to(folder)): tags for tags in json.loads(listing)}


def shown(path):
    if Path(path).suffix in (".bmp", ".avif", ".jxl"):  # Pillow reads only some, and other tests check our readers
        return filtered(path, "--channels", "rgb", "--depth", 8).astype(float)
    image = Image.open(path)
    # Pillow clips 16-bit gray when it converts.
    image = image.point(lambda sample: sample / 257) if image.mode.startswith("I") else image
    if getattr(image, "is_animated", False):  # what lies under transparency is not kept
        return visible(image.convert("RGBA")).astype(float)
    return np.asarray(ImageOps.exif_transpose(image).convert("RGB"), float)


def is_kept(tag, before, after):
    if NO_LONGER_TRUE.fullmatch(tag) or after.get(tag) == before[tag]:
        return True
    side = re.search("Image(Width|Height)$", tag)
    if side and "Composite:ImageSize" in after:
        return str(after.get(tag)) == after["Composite:ImageSize"].split()[side[1] == "Height"]
    # An index becomes its colour, and JFIF takes the resolution that EXIF had.
    restated = tag == "PNG:BackgroundColor" or (tag.startswith("JFIF:") and before["JFIF:ResolutionUnit"] == 0)
    return restated and tag in after


@pytest.mark.skipif(not CORPUS.is_dir() or not shutil.which("exiftool"), reason="needs the corpus and exiftool")
def test_nothing_true_is_lost():
    shutil.copytree(CORPUS, "copy", copy_function=shutil.copyfile)
    for folder in [Path("copy"), *Path("copy").glob("*/")]:
        folder.chmod(0o755)
    lines = subprocess.run(command("--flop", "--in-place", "--json", "copy"), capture_output=True).stdout.splitlines()
    results = {str(Path(line["input"]).relative_to("copy")): line for line in map(json.loads, lines)}
    before, after, lost = described(CORPUS), described("copy"), {}
    for name, result in results.items():
        if result["status"] == "failed":
            assert not name.startswith(("photos/", "orientation/")), result
            assert Path("copy", name).read_bytes() == (CORPUS / name).read_bytes()
            continue
        missing = [tag for tag in before[name] if not is_kept(tag, before[name], after[name])]
        difference = np.abs(shown(CORPUS / name)[:, ::-1] - shown(f"copy/{name}")).mean()
        if missing or difference > (8 if result["format"] in ("jpg", "avif", "jxl", "webp") else 1):
            lost[name] = [(tag, before[name][tag], after[name].get(tag)) for tag in missing], difference
    assert len(results) > 200 and not lost, "\n".join(map(str, lost.items()))
