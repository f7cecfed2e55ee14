"""A stage's result, laid out for reading."""

from collections.abc import Iterator
from typing import Any

PERCENTAGES = ("eer", "accuracy", "error")
ABSENT = {"speaker": "nobody", "better": "neither, significantly"}


def _value(name: str, value: Any) -> str:
    if isinstance(value, list | tuple):
        return (" to " if name.endswith("interval") else ", ").join(
            _value(name, item) for item in value
        )
    if isinstance(value, float):
        is_rate = any(word in PERCENTAGES for word in name.split("_"))
        return f"{100 * value:.2f} %" if is_rate else f"{value:.6g}"
    return ABSENT.get(name, "-") if value is None else str(value)


def _table(rows: list[dict[str, Any]]) -> Iterator[str]:
    cells = [list(rows[0]), *([_value(name, value) for name, value in row.items()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        yield "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()


def _lines(result: dict[str, Any]) -> Iterator[str]:
    width = max(map(len, result), default=0)
    for name, value in result.items():
        if isinstance(value, dict | list) and not value:
            continue
        if isinstance(value, dict) or (isinstance(value, list) and isinstance(value[0], dict)):
            yield f"{name}:"
            yield from (
                "  " + line
                for line in (_lines(value) if isinstance(value, dict) else _table(value))
            )
        else:
            yield f"{name:{width}}  {_value(name, value)}"


def render(result: dict[str, Any]) -> str:
    return "\n".join(_lines(result))
