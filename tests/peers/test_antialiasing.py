"""diff --ignore-antialiasing, on pages that Chromium draws."""

import base64
import io
import itertools
import json
from pathlib import Path

import pytest
from PIL import Image
from tool import CORPUS, run, save

WIDTH, HEIGHT, COLUMNS = 140, 44, 9
THEMES = {"light": ("#fff", "#111"), "dark": ("#0d1117", "#e6edf3"), "faint": ("#f3f4f6", "#6b7280")}
FONTS = ["DejaVu Sans", "DejaVu Serif", "DejaVu Sans Mono"]
SHAPES = [
    '<circle cx="30" cy="22" r="14" fill="#e11"/>',
    '<circle cx="30" cy="22" r="14" fill="none" stroke="currentColor"/>',
    '<rect x="10" y="10" width="60" height="20" fill="currentColor"/>',
    '<rect x="10.5" y="10.5" width="60" height="20" rx="5" fill="#2563eb" stroke="currentColor"/>',
    '<path d="M5 30L30 8L50 35L70 20M5 38.5H100" fill="none" stroke="currentColor" stroke-width=".6"/>',
    '<path d="M10 12h16M10 16h16M10 20h16M40 10l10 10M50 10l-10 10" stroke="currentColor" stroke-width="2"/>',
]


def shape(body, x=0, y=0):
    return f'<svg width="{WIDTH}" height="{HEIGHT}"><g transform="translate({x} {y})">{body}</g></svg>'


def text(words, font, size, x=0, y=0, style=""):
    """The slight turn keeps glyphs from snapping to whole pixels."""
    move = f"translate({8 + x}px, {8 + y}px) rotate(.05deg)" if x is not None else "translate(8px, 8px)"
    return f'<div style="font: {size}px {font}; white-space: nowrap; transform: {move}; {style}">{words}</div>'


def moves():
    for x, y in [(0.33, 0), (0.33, 0.33), (-0.25, 0.45), (0.5, 0.5)]:
        yield from ((shape(body), shape(body, x, y)) for body in SHAPES)
    for font, size, (x, y) in itertools.product(FONTS, [11, 14, 20], [(0.33, 0), (-0.25, 0.4)]):
        yield text("Quick $19.50", font, size), text("Quick $19.50", font, size, x, y)
    slope = '<linearGradient id="g"><stop stop-color="#245"/><stop offset="1" stop-color="#79c"/></linearGradient>'
    yield (
        shape(slope + SHAPES[2].replace("currentColor", "url(#g)")),
        shape(slope + SHAPES[2].replace("currentColor", "url(#g)"), 0.33),
    )
    yield shape(SHAPES[0]), shape(SHAPES[0].replace("14", "14.4"))
    yield shape(SHAPES[3]), shape(SHAPES[3].replace("60", "60.4"))


def changes():
    for font, size, (old, new) in itertools.product(FONTS, [10, 12, 15], ["98", "68", "38", "08", "56", "17"]):
        yield text(f"1{old}2", font, size, None), text(f"1{new}2", font, size, None)
        yield text(f"1{old}2", font, size), text(f"1{new}2", font, size, 0.33, 0.33)
    for font in FONTS:
        yield text("Total", font, 12), text("Total", font, 12, style="opacity: .9")
        yield text("Total", font, 12), text("Total.", font, 12)
    for body in SHAPES:
        yield shape(body), shape(f'<g opacity=".95">{body}</g>')
        yield shape(body), shape(body, 2, 0)
    yield shape(SHAPES[2]), shape(SHAPES[2], 0, 1)
    box = '<div style="margin: 8px; width: 90px; height: 24px; background: #555; border: 1px solid {}"></div>'
    yield box.format("#999"), box.format("#c00")
    yield box.format("#555"), box.format("#f80")
    yield shape(SHAPES[3]), shape(SHAPES[3].replace("#2563eb", "#2563ea"))


def draw(browser, folder, cells, theme):
    style = f"float: left; overflow: hidden; width: {WIDTH}px; height: {HEIGHT}px"
    body = "".join(f'<div style="{style}">{cell}</div>' for cell in cells)
    page = f"margin: 0; width: {COLUMNS * WIDTH}px; background: {theme[0]}; color: {theme[1]}"
    Path(f"{folder}.html").write_text(f'<body style="{page}">{body}')
    browser.get(Path(f"{folder}.html").resolve().as_uri())
    clip = {"x": 0, "y": 0, "width": COLUMNS * WIDTH, "height": (len(cells) // COLUMNS + 1) * HEIGHT, "scale": 1}
    shot = browser.execute_cdp_cmd("Page.captureScreenshot", {"clip": clip, "captureBeyondViewport": True})
    image = Image.open(io.BytesIO(base64.b64decode(shot["data"])))
    for index in range(len(cells)):
        x, y = index % COLUMNS * WIDTH, index // COLUMNS * HEIGHT
        save(f"{folder}/{index:03}.png", image.crop((x, y, x + WIDTH, y + HEIGHT)))


def verdicts(*options):
    return [
        json.loads(line)["status"] for line in run("diff", "--json", *options, "a", "b", status=1).stdout.splitlines()
    ]


def test_moved_edges_pass_and_changes_fail(browser):
    cases = [(pair, "same") for pair in moves()] + [(pair, "different") for pair in changes()]
    for name, theme in THEMES.items():
        for side, folder in enumerate("ab"):
            draw(browser, folder, [pair[side] for pair, _ in cases], theme)
        assert set(verdicts()) == {"different"}
        found = verdicts("--ignore-antialiasing")
        assert not [(name, pair) for (pair, wanted), got in zip(cases, found, strict=True) if wanted != got]


@pytest.mark.skipif(not CORPUS.exists(), reason="needs the corpus")
def test_the_corpus():
    for name, status in [("antialiasing", 0), ("price", 1), ("colour", 1), ("clock", 1)]:
        pair = CORPUS / "screens/page.png", CORPUS / f"screens/page_{name}.png"
        run("diff", "--ignore-antialiasing", *pair, status=status)
        run("diff", "--ignore-antialiasing", *pair[::-1], status=status)
