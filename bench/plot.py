"""The ratios of some tables as bars in SVG, on a logarithmic axis, with their targets."""

import math
from html import escape

from results import MISSED, Table

WIDTH, LEFT, RIGHT, TOP, LINE = 760, 310, 736, 62, 20

# It has a background of its own, since a page's theme need not be the system's.
STYLE = """
svg { --paper: #fff; --ink: #1f2328; --grid: #d8dee4; --bar: #2f74c0; --short: #c8620a }
@media (prefers-color-scheme: dark) {
  svg { --paper: #0d1117; --ink: #e6edf3; --grid: #30363d; --bar: #4a90dc; --short: #d9822b }
}
text { font: 12px sans-serif; fill: var(--ink) }
.heading { font-weight: bold }
.paper { fill: var(--paper) }
.grid { stroke: var(--grid) }
.bar { fill: var(--bar) }
.short { fill: var(--short) }
.target { stroke: var(--ink); stroke-width: 2 }
"""


def text(x: float, y: float, content: str, anchor: str = "start", kind: str = "") -> str:
    return (f'<text x="{x:.0f}" y="{y + 4:.0f}" text-anchor="{anchor}" class="{kind}">'
            f"{escape(content)}</text>")


def bar(start: float, end: float, y: float, kind: str) -> str:
    return (f'<rect x="{min(start, end):.0f}" y="{y - 6:.0f}" '
            f'width="{max(abs(end - start), 1):.0f}" height="12" class="{kind}"/>')


def upright(x: float, top: float, bottom: float, kind: str) -> str:
    return f'<path d="M{x:.0f} {top:.0f}V{bottom:.0f}" class="{kind}"/>'


def legend(y: float) -> list[str]:
    return [bar(LEFT, LEFT + 16, y, "bar"), text(LEFT + 22, y, "Ratio"),
            bar(LEFT + 80, LEFT + 96, y, "short"), text(LEFT + 102, y, "Short of its target"),
            upright(LEFT + 236, y - 9, y + 9, "target"), text(LEFT + 244, y, "Target")]


def draw(groups: dict[str, list[Table]]) -> str:
    rows = {title: [(label, row, float(row["Ratio"].replace(",", ""))) for table in tables
                    for label, row in table.rows.items() if row.get("Ratio")]
            for title, tables in groups.items()}
    rows = {title: group for title, group in rows.items() if group}
    ratios = [value for group in rows.values() for _, _, value in group]
    low, high = min([0.9, *ratios]), max([20, *ratios])
    bottom = TOP + LINE * (len(ratios) + len(rows))

    def place(value: float) -> float:
        return LEFT + (RIGHT - LEFT) * math.log(value / low) / math.log(high / low)

    title = "How many times better furrow is than its peer"
    shapes = [text(12, 18, title, kind="heading"), *legend(bottom + 14)]
    for mark in (step * 10.0**power for power in range(-2, 4) for step in (1, 2, 5)):
        if low <= mark <= high:
            shapes += [upright(place(mark), TOP - 10, bottom - 8, "grid"),
                       text(place(mark), TOP - 20, f"{mark:g}×", "middle")]
    y = TOP
    for heading, group in rows.items():
        shapes.append(text(12, y, heading, kind="heading"))
        for label, row, value in group:
            y += LINE
            missed = row.get("Met") == MISSED
            shapes += [text(24, y, label.replace("`", "")), text(LEFT - 14, y, row["Ratio"], "end"),
                       bar(place(1), place(value), y, "short" if missed else "bar")]
            if row.get("Target", "").startswith(("≥", ">")):
                target = float(row["Target"].split()[1])
                shapes.append(upright(place(target), y - 8, y + 8, "target"))
        y += LINE
    size = f'width="{WIDTH}" height="{bottom + 34}"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size} '
                      f'viewBox="0 0 {WIDTH} {bottom + 34}" role="img">',
                      f"<title>{title}</title>", f"<style>{STYLE}</style>",
                      f'<rect {size} rx="6" class="paper"/>', *shapes, "</svg>\n"])
