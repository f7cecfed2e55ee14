"""A command's result, laid out for reading."""

from collections.abc import Iterator
from typing import Any

# A number is shown as a percentage if its name has one of these words, as `top_2_accuracy` does.
RATE_WORDS = ("eer", "accuracy", "error")
TEXT_FOR_NONE = {"speaker": "nobody", "better": "neither, significantly"}
INDENT = "  "


def render(result: dict[str, Any]) -> str:
    """A result as text, with a line for each name and value.

    A dictionary within it becomes an indented block, and a list of dictionaries a table.
    """
    return "\n".join(_lines(result))


def _lines(result: dict[str, Any]) -> Iterator[str]:
    name_width = max(map(len, result), default=0)
    for name, value in result.items():
        if isinstance(value, dict | list) and not value:
            continue
        if isinstance(value, dict):
            yield f"{name}:"
            yield from (INDENT + line for line in _lines(value))
        elif isinstance(value, list) and isinstance(value[0], dict):
            yield f"{name}:"
            yield from (INDENT + line for line in _table_lines(value))
        elif name == "warnings":
            yield f"{name}:"
            yield from (INDENT + sentence for sentence in value)
        else:
            yield f"{name:{name_width}}  {_value_text(name, value)}"


def _table_lines(records: list[dict[str, Any]]) -> Iterator[str]:
    """Aligned columns, headed by the keys that the records share."""
    heading = list(records[0])
    rows = [heading]
    for record in records:
        rows.append([_value_text(name, value) for name, value in record.items()])
    widths = [max(len(row[column]) for row in rows) for column in range(len(heading))]
    for row in rows:
        cells = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        yield "  ".join(cells).rstrip()


def _value_text(name: str, value: object) -> str:
    if value is None or value == ():
        return TEXT_FOR_NONE.get(name, "-")
    if isinstance(value, list | tuple):
        separator = " to " if name.endswith("interval") else ", "
        return separator.join(_value_text(name, item) for item in value)
    if isinstance(value, float):
        is_rate = any(word in RATE_WORDS for word in name.split("_"))
        return f"{100 * value:.2f} %" if is_rate else f"{value:.6g}"
    return str(value)
