"""Tables in Markdown."""

import re
from collections.abc import Sequence

# What Markdown would read as a column, a tag, emphasis, code or a link.
MARKUP = re.compile(r"[\\|<*_`]|\](?=\()")


def markdown_table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A Markdown table and a blank line. Cells are escaped, so that any name shows as text."""
    rule = ["---"] * len(heading)
    return "".join(_line(cells) for cells in (heading, rule, *rows)) + "\n"


def _line(cells: Sequence[str]) -> str:
    escaped = [MARKUP.sub(r"\\\g<0>", cell) for cell in cells]
    return f"| {' | '.join(escaped)} |\n"


def percent_with_interval(rate: float, bounds: Sequence[float]) -> str:
    """A rate times 100 for a table's cell, with its interval if it has one: `9.51 [8.9, 10.2]`."""
    text = f"{100 * rate:.2f}"
    if bounds:
        text += " [" + ", ".join(f"{100 * bound:.1f}" for bound in bounds) + "]"
    return text
