"""Draws the performance page's bar charts as SVG, from what jobs.py and pipeline.py write with --json."""

import json
import sys
from html import escape
from pathlib import Path

WIDTH, LEFT, ROW = 720, 215, 19
OURS, PEER = "#2563c9", "#9aa3af"


def chart(title: str, groups: dict[str, dict[str, float]], unit: str) -> str:
    """Each group has its own scale, which starts at zero."""
    parts, y = [f'<text x="10" y="22" font-weight="bold" font-size="15">{escape(title)}</text>'], 34
    for group, values in groups.items():
        if group:
            parts.append(f'<text x="10" y="{y + 16}" font-weight="bold">{escape(group)}</text>')
            y += ROW + 3
        for name, value in values.items():
            length = (WIDTH - LEFT - 70) * value / max(values.values())
            colour = OURS if name.startswith("gpufilter") or not group else PEER
            parts += [
                f'<text x="{LEFT - 8}" y="{y + 12}" text-anchor="end">{escape(name)}</text>',
                f'<rect x="{LEFT}" y="{y}" width="{length:.1f}" height="{ROW - 4}" fill="{colour}"/>',
                f'<text x="{LEFT + length + 6:.0f}" y="{y + 12}">{value:,.{int(value < 10)}f}{unit}</text>',
            ]
            y += ROW
    frame = f'width="{WIDTH}" height="{y + 8}"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" {frame} font-family="sans-serif" font-size="13">'
    return "\n".join([start, f'<rect {frame} fill="white"/>', *parts, "</svg>\n"])


def main() -> None:
    if len(sys.argv) != 3:
        raise SystemExit("usage: chart.py RESULTS.json CHART.svg")
    results = json.loads(Path(sys.argv[1]).read_text())
    if all(isinstance(value, dict) for value in results.values()):
        drawing = chart("Files to files, in images a second", results, "")
    else:
        drawing = chart("Kernel speed as a multiple of NPP's, 8192x8192 RGB", {"": results}, "×")
    Path(sys.argv[2]).write_text(drawing)


if __name__ == "__main__":
    main()
