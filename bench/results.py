"""Figures as tables, and tables as the marked parts of a Markdown page."""

import math
import operator
import re
from dataclasses import dataclass, field
from statistics import median

Row = dict[str, str]  # A cell for each heading.

MISSED = "**no**"


def number(value: float) -> str:
    """With three significant digits, or as a whole number."""
    digits = 2 - math.floor(math.log10(abs(value))) if value else 0
    return f"{value:,.{min(max(digits, 0), 3)}f}"


def middle(values: list[float]) -> str:
    return number(median(values))


def ratio(above: list[float], below: list[float]) -> float:
    """The median of each turn's own ratio. Noise can leave a difference at zero or less."""
    if min(above + below) <= 0:
        return math.nan
    return median(first / second for first, second in zip(above, below, strict=True))


def times(value: float) -> str:
    return "" if math.isnan(value) else number(value)


def verdict(value: float, target: str) -> Row:
    """A target is a sign and a number, such as "≥ 10", and may go on with words."""
    if not target:
        return {}
    if math.isnan(value):
        return {"Target": target, "Met": "too noisy to say"}
    sign, limit, *_ = target.split()
    holds = {"≥": operator.ge, ">": operator.gt, "≤": operator.le, "<": operator.lt}[sign]
    return {"Target": target, "Met": "yes" if holds(value, float(limit)) else MISSED}


def versus(peer: str, theirs: list[float], ours: list[float], target: str = "",
           more_is_better: bool = False) -> Row:
    """Both figures, and how many times better furrow's is."""
    better = ratio(ours, theirs) if more_is_better else ratio(theirs, ours)
    return ({peer: middle(theirs), "furrow": middle(ours), "Ratio": times(better)}
            | verdict(better, target))


@dataclass
class Table:
    subject: str  # The heading of the first column, which gives the unit.
    rows: dict[str, Row] = field(default_factory=dict)

    def markdown(self) -> str:
        headings = list(dict.fromkeys(heading for row in self.rows.values() for heading in row))
        lines = [[self.subject, *headings],
                 *([label, *(row.get(heading, "") for heading in headings)]
                   for label, row in self.rows.items())]
        widths = [max(3, *map(len, column)) for column in zip(*lines)]
        lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
        return "\n".join(
            "| " + " | ".join([label.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]) + " |"
            for label, *cells in lines)


def find_part(page: str, name: str) -> re.Match[str]:
    """Its group is what lies between the markers."""
    if match := re.search(rf"<!-- bench {name} -->\r?\n(.*?)<!-- end -->", page, re.DOTALL):
        return match
    raise LookupError(f"the page has no part between <!-- bench {name} --> and <!-- end -->")


def replace_part(page: str, name: str, text: str) -> str:
    start, end = find_part(page, name).span(1)
    return f"{page[:start]}\n{text}\n\n{page[end:]}"


def read_part(page: str, name: str) -> list[Table]:
    """The page is the only store of figures: the plot is drawn from what it says."""
    tables = []
    for block in re.findall(r"(?:^\|.*\n)+", find_part(page, name)[1], re.MULTILINE):
        (subject, *headings), _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]]
                                          for line in block.splitlines())
        tables.append(Table(subject, {label: dict(zip(headings, cells)) for label, *cells in rows}))
    return tables
