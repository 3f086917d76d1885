"""Draws the sample images, which are the project's own work. Needs Pillow 10.1 or later, for its font."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

HERE = Path(__file__).parent
RANDOM = np.random.default_rng(7)


def with_grain(image: Image.Image, strength: float) -> Image.Image:
    samples = np.asarray(image, float)
    return Image.fromarray(np.clip(samples + RANDOM.normal(0, strength, samples.shape), 0, 255).astype(np.uint8))


def waterfront(width: int, height: int) -> Image.Image:
    sky = ImageOps.colorize(Image.linear_gradient("L").resize((width, height)), "#2a62b8", "#ffb36b", "#a9c4e6")
    draw = ImageDraw.Draw(sky)
    draw.ellipse((1380, 170, 1560, 350), "#fff3c4")
    for level, colour in [(430, "#7d89ad"), (520, "#4d6a72")]:
        ridge = level + np.cumsum(RANDOM.normal(0, 9, width // 16 + 1))
        draw.polygon([*((16 * i, float(y)) for i, y in enumerate(ridge)), (width, height), (0, height)], colour)
    for i, colour in enumerate(["#c8372d", "#f2b632", "#2f8f6b", "#f4efe6", "#2e5fa3", "#e07b39", "#8a3f7a"]):
        left, top = 70 + 185 * i, int(RANDOM.integers(390, 520))
        draw.rectangle((left, top, left + 175, height), colour)
        draw.polygon([(left - 8, top), (left + 88, top - 95), (left + 183, top)], "#3b2a2a")
        for y in range(top + 28, height - 70, 76):
            for x in range(left + 20, left + 150, 52):
                draw.rectangle((x, y, x + 32, y + 46), "#ffe9a3" if RANDOM.random() < 0.4 else "#1d2738", "white", 4)
    draw.rectangle((0, height - 28, width, height), "#4a423c")
    return sky


def harbour() -> Image.Image:
    width, shore, water = 1920, 800, 480
    land = waterfront(width, shore)
    mirrored = np.asarray(land, float)[::-1][:water] * 0.6 + (5, 22, 40)
    ripples = [np.roll(row, int(np.sin(y / 4) * (3 + y / 22)), axis=0) for y, row in enumerate(mirrored)]
    scene = Image.fromarray(np.vstack([np.asarray(land), np.array(ripples).astype(np.uint8)]))
    draw = ImageDraw.Draw(scene)
    draw.polygon([(1330, 1030), (1790, 1030), (1720, 1115), (1390, 1115)], "#a82a22", "white", 6)
    draw.polygon([(1555, 480), (1555, 1005), (1335, 1005)], "#fbf8f0")
    draw.polygon([(1578, 560), (1578, 1005), (1770, 1005)], "#f2b632")
    draw.line((1566, 460, 1566, 1030), "#2b2118", 10)
    return with_grain(scene.reduce(2), 3)


def logo() -> Image.Image:
    """Yellow on transparent black, which shows any dark fringe."""
    alpha = Image.new("L", (1024, 1024))
    draw = ImageDraw.Draw(alpha)
    draw.ellipse((90, 90, 934, 934), outline=255, width=70)
    draw.polygon([(270, 310), (754, 310), (566, 560), (566, 790), (458, 720), (458, 560)], 255)
    alpha = alpha.reduce(4)
    image = Image.new("RGBA", alpha.size)
    image.paste((255, 204, 0, 255), mask=alpha.point(lambda level: 255 * (level > 0)))
    image.putalpha(alpha)
    return image


def scan() -> Image.Image:
    """Text under uneven light, with dust."""
    page = Image.new("L", (720, 480), 240)
    text = "Harbour notice\n\nBoats may moor at the north quay\nfrom sunrise until dusk. Keep the\n"
    text += "steps clear of nets and ropes.\n\nHigh water: 06:42 and 19:05"
    ImageDraw.Draw(page).multiline_text((50, 45), text, 40, ImageFont.load_default(40), spacing=16, stroke_width=1)
    y, x = np.mgrid[:480, :720]
    lit = np.asarray(page.filter(ImageFilter.GaussianBlur(0.8))) * (1 - 0.5 * x / 720 - 0.2 * y / 480)
    lit[RANDOM.random(lit.shape) < 0.002] = 20
    return with_grain(Image.fromarray(lit.astype(np.uint8)), 2)


def look() -> str:
    """A .cube table with cool shadows and warm highlights."""
    side = 5
    colours = np.stack(np.meshgrid(*[np.linspace(0, 1, side)] * 3, indexing="ij")[::-1], -1).reshape(-1, 3)
    tinted = colours + (colours @ [0.3, 0.59, 0.11] - 0.5)[:, None] * [0.45, 0.1, -0.4]
    rows = "".join(f"{red:.3f} {green:.3f} {blue:.3f}\n" for red, green, blue in tinted.clip(0, 1))
    return f'TITLE "Teal and orange"\nLUT_3D_SIZE {side}\n{rows}'


if __name__ == "__main__":
    harbour().save(HERE / "harbour.jpg", quality=85)
    logo().save(HERE / "logo.png", optimize=True)
    scan().save(HERE / "scan.jpg", quality=80, dpi=(300, 300))
    (HERE / "look.cube").write_text(look())
