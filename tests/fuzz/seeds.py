"""Writes each fuzz target's first inputs to FOLDER/TARGET. usage: seeds.py PROGRAM FOLDER"""

import io
import re
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image, ImageCms

XMP = b"""<x:xmpmeta><rdf:Description tiff:Orientation="6" exif:PixelXDimension='9'>
<tiff:ImageWidth>9</tiff:ImageWidth><xmp:Thumbnails><rdf:Alt/></xmp:Thumbnails></rdf:Description></x:xmpmeta>"""


def exif():
    tags = Image.Exif()
    tags.update({0x110: "Model", 0x112: 6, 0x11A: 300.0, 0x11B: 300.0, 0x128: 2})
    tags[0x8769] = {0xA001: 65535, 0xA002: 9, 0xA003: 9, 0xA005: {1: "R03"}, 0x927C: b"note"}
    tags[0x8825] = {1: "N"}
    return tags.tobytes()


def encoded(mode, kind, **how):
    file = io.BytesIO()
    Image.radial_gradient("L").resize((19, 17)).convert(mode).save(file, kind, **how)
    return file.getvalue()


def laid_out(channels, kind, **how):
    """A TIFF in a layout that Pillow does not write."""
    file = io.BytesIO()
    shape = (channels, 17, 19) if how.get("planarconfig") == "separate" else (17, 19, channels)
    tifffile.imwrite(file, np.arange(17 * 19 * channels).astype(kind).reshape(shape).squeeze(), metadata=None, **how)
    return file.getvalue()


def bitmap(bits, compression, pixels, fields=b"", palette=b"", after=b""):
    """A BMP of 5x2. `fields` make its header one of the longer kinds."""
    header = struct.pack("<IiiHHI20x", 40 + len(fields), 5, 2, 1, bits, compression) + fields
    return b"BM" + struct.pack("<8xI", 14 + len(header) + len(palette)) + header + palette + pixels + after


def with_tags(**how):
    """A TIFF with IPTC, Photoshop's resources, a description and a thumbnail."""
    file, iptc = io.BytesIO(), b"\x1c\2\x74\0\3(c)"
    tags = [(33723, "B", 8, iptc), (34377, "B", 20, b"8BIM\4\4\0\0\0\0\0\x08" + iptc), (269, "s", 0, "name")]
    with tifffile.TiffWriter(file, **how) as writer:
        writer.write(np.zeros((4, 4), "u1"), subifds=1, extratags=tags, description="ImageJ=1\nimages=1\n")
        writer.write(np.zeros((2, 2), "u1"), subfiletype=1)
    return file.getvalue()


def with_restarts(jpeg, *flags):
    return subprocess.check_output(["jpegtran", "-optimize", "-restart", "1B", *flags], input=jpeg)


def converted(program, file, kind):
    arguments = ["--pages", "all", "--no-orient", "--format", kind, "-", "-"]
    return subprocess.check_output([program, *arguments], input=file)


def command_lines(program):
    """Every option and filter that the help names, with its example or a plausible value."""
    for name, value in re.findall(r"--([a-z-]+) ?(\S*)", subprocess.check_output([program, "--help"], text=True)):
        page = subprocess.run([program, "--help", name], capture_output=True, text=True).stdout
        example = re.search(r"Example: gpufilter --\S+ '?([^' ]+)", page)
        yield f"--{name}\n{example[1] if example else value.split('|')[0]}\n--quality=1\n-vq\nin\nout".encode()
    yield b"diff\n--tolerance\n2\na\nb"
    yield b"--background\n#ffcc00\n--shard\n1/4\n--max-memory=2GiB\n--convolve\n.5,-1e2,3/16+128\n--\n-a\nb"


def seeds(program):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    tagged = {"exif": exif(), "icc_profile": profile, "dpi": (300, 300)}
    later = {"save_all": True, "append_images": [Image.new("RGBA", (19, 17), "red")], "loop": 2, "disposal": 2}
    animations = [encoded("RGBA", kind, **later) for kind in ["GIF", "PNG"]]
    two_routes = [
        encoded("L", "JPEG", optimize=True),
        *(encoded("RGB", "JPEG", subsampling=layout, optimize=layout > 0) for layout in range(3)),
        *(with_restarts(encoded("RGB", "JPEG", subsampling=layout)) for layout in range(3)),
        *(encoded("RGB", "JPEG", progressive=True, subsampling=layout) for layout in range(3)),
        *(encoded(mode, "JPEG", progressive=True) for mode in ["L", "CMYK"]),
        with_restarts(encoded("RGB", "JPEG"), "-progressive"),
        *(encoded(mode, "PNG") for mode in ["L", "LA", "RGB", "RGBA", "I"]),
        encoded("RGB", "PNG", compress_level=0),
        encoded("P", "PNG", transparency=3),
        encoded("P", "PNG", bits=2),
    ]
    return {
        "arguments": command_lines(program),
        "kernel_file": [
            b"Title\n# note\n1 2 1\n2\t4\t2\n\n1,2,1\n",
            b"\xef\xbb\xbf0,5;1;0,5\r\n1;-2;1\r\n0;1;0\r\n/16+128",
            "[[1, 2, 1], [0, \u22121, 0], [1/3, 2e1, 1]]".encode("utf-16"),
        ],
        "file_list": [b'\xef\xbb\xbfa.jpg\r\n\r\n"b c.png"\n', b"a\0b\0c\0d\0", "a.jpg\r\n".encode("utf-16")],
        "metadata": [exif(), exif()[6:], XMP, encoded("RGB", "TIFF", dpi=(300, 300), description="text")],
        "pnm": [
            *(encoded(mode, "PPM") for mode in ["1", "L", "RGB", "I"]),
            b"P1 2 2 0110",
            b"P2\n# note\n2 1 1000 0 999",
            b"P3 1 1 255 1 2 3",
            b"P7\nWIDTH 1\nHEIGHT 1\nDEPTH 4\nMAXVAL 255\nTUPLTYPE RGB_ALPHA\nENDHDR\nabcd",
            b"P7\n# note\nWIDTH 1\nHEIGHT 1\nDEPTH 5\nMAXVAL 255\nTUPLTYPE RGB\nENDHDR\nabcdeP5",
        ],
        "gpu_decoders": [
            *two_routes,
            encoded("1", "PNG"),
            encoded("RGB", "PNG", transparency=(9, 9, 9)),
        ],
        "fast_routes": two_routes,
        "unpacking": [
            *(encoded(mode, "TIFF") for mode in ["1", "L", "LA", "P", "PA", "RGB", "CMYK", "YCbCr"]),
            encoded("1", "TIFF", compression="group3"),
            *(encoded("RGB", "TIFF", compression=how) for how in ["tiff_lzw", "packbits", "jpeg"]),
            laid_out(4, "u2", photometric="rgb", extrasamples=["assocalpha"], byteorder=">"),
            laid_out(3, "u1", photometric="rgb", planarconfig="separate", rowsperstrip=5),
            laid_out(3, "u1", photometric="rgb", planarconfig="separate", tile=(16, 16), compression="zlib"),
            laid_out(1, "u2", photometric="miniswhite", tile=(16, 16), bigtiff=True),
            laid_out(3, "u2", photometric="cielab", compression="zlib", rowsperstrip=5),
            laid_out(3, "u1", photometric="ycbcr", subsampling=(1, 1), tile=(16, 16)),
            encoded("L", "TIFF", exif=exif()),
            laid_out(3, "f4", photometric="rgb"),
            laid_out(1, "i2"),
            encoded("1", "TIFF", compression="group4", save_all=True, append_images=[Image.new("1", (5, 4))]),
            with_tags(),
            with_tags(bigtiff=True, byteorder=">"),
            encoded("RGB", "WEBP", xmp=XMP, **tagged),
            encoded("RGBA", "WEBP", lossless=True),
            encoded("RGBA", "WEBP", save_all=True, append_images=[Image.new("RGBA", (19, 17))]),
        ],
        "containers": [
            encoded("RGB", "JPEG", comment=b"note", **tagged),
            encoded("L", "JPEG")[:-2] + bytes(9) + b"\xff\xd9",
            encoded("CMYK", "JPEG", progressive=True),
            encoded("RGBA", "PNG", **tagged),
            encoded("P", "PNG", transparency=3),
            encoded("P", "GIF", transparency=3, comment=b"note"),
            *animations,
            *(converted(program, file, "avif") for file in [animations[0], encoded("RGB", "JPEG", **tagged)]),
            encoded("RGB", "MPO", save_all=True, append_images=[Image.new("RGB", (9, 7))]),
            *(encoded(mode, "BMP") for mode in ["1", "P", "RGB", "RGBA"]),
            bitmap(8, 1, bytes.fromhex("0201 0003 02030400 0000 0002 0200 0105 0001"), palette=bytes(range(24))),
            bitmap(4, 2, bytes.fromhex("0211 0003 2340 0000 0556 0001"), palette=bytes(range(32))),
            bitmap(16, 3, bytes(range(24)), struct.pack("<4I", 0xF00, 0xF0, 0xF, 0xF000)),
            bitmap(24, 0, bytes(32), bytes(20) + struct.pack("<12I", *[1 << 28] * 9, *[2 << 16] * 3)),
            bitmap(32, 0, bytes(40), bytes(16) + b"DEBM" + struct.pack("<52xII4x", 164, len(profile)), after=profile),
        ],
        "colour_table": [
            b'TITLE "a"\r\nLUT_3D_SIZE 2 # b\nDOMAIN_MAX 1 2 1e0\n' + b"0 .5 1\n" * 8,
            "LUT_1D_SIZE 2\nLUT_1D_INPUT_RANGE 0 1\n0 0 0\n1\t1 1".encode("utf-16"),
        ],
    }


if __name__ == "__main__":
    for target, inputs in seeds(sys.argv[1]).items():
        folder = Path(sys.argv[2], target)
        folder.mkdir(parents=True, exist_ok=True)
        for number, data in enumerate(inputs):
            (folder / f"seed-{number}").write_bytes(data)
