"""Tables in Markdown."""

import re


def markdown_table(heading: list[str], rows: list[list[str]]) -> str:
    """Names stay text: what Markdown would read as a column, a tag or a link is escaped."""
    cells = [
        [re.sub(r"([\\|<*_`]|\](?=\())", r"\\\1", cell) for cell in row] for row in (heading, *rows)
    ]
    cells.insert(1, ["---"] * len(heading))
    return "".join(f"| {' | '.join(row)} |\n" for row in cells) + "\n"
