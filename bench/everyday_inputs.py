"""Seeded files of the kinds that people have, cut from photos and written by Pillow's codecs."""

import functools
import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from measure import measure
from PIL import Image, ImageFilter, PngImagePlugin

ORIENTATION, UPRIGHT, SIDEWAYS = 0x112, 1, 6


def display_p3(program: Path, scratch: Path) -> bytes:
    """A JPEG has no place for a PNG's coded colour, so the command gives it a profile."""
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"cICP", bytes([12, 13, 0, 1]))
    Image.new("RGB", (1, 1)).save(scratch / "p3.png", pnginfo=chunks)
    measure([program, scratch / "p3.png", scratch / "p3.jpg"])
    return bytes(Image.open(scratch / "p3.jpg").info["icc_profile"])


@functools.cache
def decoded(photo: Path) -> Image.Image:
    return Image.open(photo).convert("RGB")


@dataclass
class Maker:
    """Each of KINDS writes one file, and returns its path."""

    photos: list[Path]
    profile: bytes
    stem: Path
    chance: random.Random

    def view(self, width: int, height: int) -> Image.Image:
        photo = decoded(self.chance.choice(self.photos))
        most = min(photo.width / width, photo.height / height)
        scale = self.chance.uniform(max(min(most, 1), most / 2), most)
        left = self.chance.random() * max(photo.width - scale * width, 0)
        top = self.chance.random() * max(photo.height - scale * height, 0)
        box = (left, top, min(left + scale * width, photo.width), min(top + scale * height, photo.height))
        view = photo.resize((width, height), Image.Resampling.LANCZOS, box, reducing_gap=2)
        view.info = {}
        return view

    def any_shape(self, narrowest: int, widest: int) -> Image.Image:
        width = self.chance.randrange(narrowest, widest)
        return self.view(width, int(width * self.chance.triangular(0.6, 1.35, 0.75)))

    def write(self, image: Image.Image, suffix: str, **settings: object) -> Path:
        image.save(self.stem.with_suffix(suffix), None, **settings)
        return self.stem.with_suffix(suffix)

    def lossy(self, image: Image.Image, suffix: str = ".jpg", **settings: object) -> Path:
        chroma = "4:4:4" if self.chance.random() < 1 / 3 else "4:2:0"
        return self.write(image, suffix, quality=self.chance.randrange(75, 96), subsampling=chroma, **settings)

    def phone(self) -> Path:
        exif = Image.Exif()
        exif[ORIENTATION] = self.chance.choice([UPRIGHT, SIDEWAYS])
        return self.write(self.view(4032, 3024), ".jpg", quality=92, exif=exif, icc_profile=self.profile)

    def cutout(self) -> Path:
        image = self.view(1200, 1200)
        disc = Image.radial_gradient("L").resize(image.size).point([255] * 160 + [0] * 96)
        image.putalpha(disc.filter(ImageFilter.GaussianBlur(4)))
        return self.write(image, ".png")

    def from_the_web(self) -> Path:
        image, percentile = self.any_shape(400, 1600), self.chance.randrange(100)
        if percentile < 12:
            return self.write(image, ".png")
        return self.lossy(image, ".webp" if percentile < 17 else ".jpg", progressive=percentile < 35, optimize=True)


# How many differ, and how one is made.
KINDS: dict[str, tuple[int, Callable[[Maker], Path]]] = {
    "phone": (16, Maker.phone),
    "progressive": (64, lambda maker: maker.lossy(maker.any_shape(1200, 2200), progressive=True)),
    "png": (64, lambda maker: maker.write(maker.view(1024, 1024), ".png")),
    "cutout": (32, Maker.cutout),
    "small": (512, lambda maker: maker.lossy(maker.any_shape(333, 640))),
    "web": (512, Maker.from_the_web),
}


def make(photos: list[Path], profile: bytes, seed: int, kind: str, stem: Path) -> Path:
    return KINDS[kind][1](Maker(photos, profile, stem, random.Random(f"{seed} {stem.name}")))
