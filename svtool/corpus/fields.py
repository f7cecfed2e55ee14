"""Splitting the lines of a text list into fields. A separator of None means any white space."""

import csv
import re

from svtool.corpus.schema import Schema

BYTE_ORDER_MARK = "\ufeff"  # joining files leaves one at the start of a line
LINE_END = "\0"  # stands for a newline among fields; `read_chunks` refuses text that holds it
QUOTED_CELL = re.compile(r'"([^"]|"")*"')
QUOTED_OR_BARE_WORD = re.compile(r'"([^"]*)"(?!\S)|(\S+)')


def is_blank(line: str) -> bool:
    """Whether the line is empty, a comment, or a spreadsheet's row of empty cells."""
    bare = line.lstrip(BYTE_ORDER_MARK).strip()
    return bare.startswith("#") or not bare.replace('""', "").strip(",; \t")


def _split_quoted_words(line: str) -> list[str]:
    """Splits at white space outside quotes. A lone # starts a comment."""
    words = []
    for quoted, bare in QUOTED_OR_BARE_WORD.findall(line):
        if bare == "#":
            break
        words.append(quoted or bare)
    return words


def _split_key_and_text(line: str) -> list[str]:
    """The first word, and the rest of the line. Either may be in quotes."""
    gap = r'(?<=")\s+' if line.startswith('"') else r"\s+"
    fields = re.split(gap, line, maxsplit=1)
    return [field[1:-1] if re.fullmatch(r'"[^"]*"', field) else field for field in fields]


def _split_cells(line: str, separator: str) -> list[str]:
    """A spreadsheet's cells, less the empty ones at the end. An open quote gives no cells."""
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    if line.count('"') % 2 and re.search(f'(^|{separator}) *"', line):
        return []
    cells = [cell.strip() for cell in cells]
    if separator == "\t":
        cells = [cell for cell in cells if cell]  # columns lined up with several tabs
    while cells and not cells[-1]:
        cells.pop()
    return cells


def split_at_each_tab(line: str) -> list[str]:
    """The cells of a row of a table, empty ones included. A sentence in one may have a lone quote."""
    cells = [cell.strip() for cell in line.lstrip(BYTE_ORDER_MARK).split("\t")]
    return [
        cell[1:-1].replace('""', '"') if QUOTED_CELL.fullmatch(cell) else cell for cell in cells
    ]


def split_line(line: str, separator: str | None, schema: Schema | None = None) -> list[str]:
    """The fields of one line.

    Args:
        line: A line that is not blank.
        separator: A tab, semicolon or comma, or None.
        schema: If its last column is "text", that column takes the rest of the line.
    """
    line = line.strip().lstrip(BYTE_ORDER_MARK)
    if separator is None:
        if schema and schema.last == "text":
            return _split_key_and_text(line)
        if '"' in line or "#" in line:
            return _split_quoted_words(line)
        return line.split()
    cells = _split_cells(line, separator)
    if schema and schema.last == "text" and len(cells) > len(schema.columns):
        return [cell.strip() for cell in line.split(separator, len(schema.columns) - 1)]
    return cells


def _is_plain(text: str, separator: str | None) -> bool:
    """Whether the text has no comment, quote or empty cell, and one kind of separator."""
    if any(mark in text for mark in ("#", '"', BYTE_ORDER_MARK)):
        return False
    if separator is None:
        return ",," not in text and ";;" not in text
    has_empty_cell = (
        separator + separator in text or text.startswith(separator) or f"\n{separator}" in text
    )
    return not has_empty_cell and " " not in text


def split_plain_lines(text: str, separator: str | None, schema: Schema) -> list[list[str]] | None:
    """The columns of many lines, split in one call. This is what reads millions of trials fast.

    Args:
        text: Whole lines, each ending in a newline.
        separator: A tab, semicolon or comma, or None.
        schema: The columns to return. One that the lines lack is filled with empty fields.

    Returns:
        Each column's fields; or None, unless every line is plain and has as many as the first.
    """
    if schema.last != "field" or not _is_plain(text, separator):
        return None
    if separator is not None:
        text = text.replace(separator, " ")
    line_count = text.count("\n")
    fields = text.replace("\n", f" {LINE_END} ").split()
    width = fields.index(LINE_END)
    stride = width + 1
    if not schema.fits(width) or len(fields) != line_count * stride:
        return None
    if fields[width::stride].count(LINE_END) != line_count:
        return None
    columns = [fields[column::stride] for column in range(width)]
    columns += [[""] * line_count for _ in schema.columns[width:] + schema.named_only]
    return columns
