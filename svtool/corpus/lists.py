"""The one reader of text lists: wav.scp, utt2spk, segments, trials, scores and tables.

A caller gives a `Schema`. The list may have comments, quotes, a title, a header that puts the
columns in another order, and white space, tabs, commas or semicolons between its fields.
"""

import csv
import logging
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from svtool import limits
from svtool.corpus.fields import is_blank, split_at_each_tab, split_line, split_plain_lines
from svtool.corpus.layout import Layout, RowTest, detect_layout
from svtool.corpus.schema import Schema
from svtool.errors import SvtoolError
from svtool.paths import PathLike
from svtool.text import read_chunks

log = logging.getLogger(__name__)

SAMPLE_LINES = 50  # from which the layout is worked out
QUOTED_LINE_CHARACTERS = 200  # of a bad line, in its error
LONGEST_LINE_OF_MANY = 256 * limits.LINE_CHARACTERS  # spk2utt has all of a speaker on one line
MANY_JOINER = "\n"  # between the fields of a "many" column, since no field can hold it
UNICODE_MINUS = "\u2212"

IDS = Schema(("utterance", "speaker"), required=1, last="many")

NumberedRow = tuple[int, tuple[str, ...]]  # a line's number, and its fields


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows of a list, by columns.

    Attributes:
        lines: Each row's line number.
        columns: For each of the schema's columns, each row's field. One that a row lacks is empty.
        is_named: Whether a header said which column is which.
    """

    lines: Sequence[int]
    columns: Sequence[Sequence[str]]
    is_named: bool


def _numbered_lines(first_number: int, text: str) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, each after its number."""
    lines = text.removesuffix("\n").split("\n")
    return ((number, line) for number, line in enumerate(lines, first_number) if not is_blank(line))


def _parse_row(line: str, layout: Layout, schema: Schema) -> list[str] | None:
    """One field for each of the schema's columns, or None if the line is not such a row."""
    header = layout.reordering
    if header:
        cells = split_line(line, layout.separator)
        if layout.separator == "\t" and 1 <= line.count("\t") < len(header.names):
            cells = split_at_each_tab(line)
        if len(cells) > len(header.names) and (schema.last != "many" or schema.named_only):
            return None
        fields = [
            "" if position is None or position >= len(cells) else cells[position]
            for position in header.positions
        ]
    else:
        fields = split_line(line, layout.separator, schema)
        if layout.separator == "\t" and not schema.fits(len(fields)):
            fields = split_line(line, None, schema)  # tabs on some lines, spaces on others
        if not schema.fits(len(fields)):
            return None
    if not all(fields[: schema.required]):
        return None
    width = len(schema.columns)
    if schema.last == "many" and not header:
        fields = [*fields[: width - 1], MANY_JOINER.join(fields[width - 1 :])]
    return fields + [""] * (width + len(schema.named_only) - len(fields))


def _parse_chunk(
    first_number: int, text: str, layout: Layout, schema: Schema, path: PathLike
) -> Chunk | None:
    """The rows in some whole lines of the list, or None if all those lines are blank."""
    is_named = bool(layout.header_line)
    if not layout.reordering:
        columns = split_plain_lines(text, layout.separator, schema)
        if columns:
            return Chunk(range(first_number, first_number + len(columns[0])), columns, is_named)
    numbers = []
    rows = []
    for number, line in _numbered_lines(first_number, text):
        row = _parse_row(line, layout, schema)
        if row is None:
            shown = line.strip()[:QUOTED_LINE_CHARACTERS]
            raise SvtoolError(f"{path}, line {number}: expected `{schema}`, but found `{shown}`.")
        numbers.append(number)
        rows.append(row)
    if not rows:
        return None
    return Chunk(numbers, list(zip(*rows, strict=True)), is_named)  # transposed


def _parse_chunks(path: PathLike, schema: Schema, is_row: RowTest | None) -> Iterator[Chunk]:
    longest_line = LONGEST_LINE_OF_MANY if schema.last == "many" else limits.LINE_CHARACTERS
    layout = None
    for first_number, text in read_chunks(path, longest_line):
        if layout is None:
            sample = list(islice(_numbered_lines(first_number, text), SAMPLE_LINES))
            if not sample:
                continue
            layout = detect_layout(sample, schema, path, is_row)
            if layout.reordering and layout.reordering.unused and schema is not IDS:
                unused = ", ".join(layout.reordering.unused)
                log.warning("These columns of %s are not used: %s.", path, unused)
            if layout.header_line:
                lines_above_rows = layout.header_line - first_number + 1
                text = text.split("\n", lines_above_rows)[-1]
                first_number += lines_above_rows
        chunk = _parse_chunk(first_number, text, layout, schema, path) if text else None
        if chunk:
            yield chunk


def read_columns(path: PathLike, schema: Schema, is_row: RowTest | None = None) -> Iterator[Chunk]:
    """The list's rows, in chunks. A "many" column is one field, for `split_many` to take apart."""
    try:
        yield from _parse_chunks(path, schema, is_row)
    except csv.Error as error:
        raise SvtoolError(f"{path} cannot be read as a table: {error}.") from error


def split_many(field: str) -> list[str]:
    """The fields of a "many" column, less any empty ones."""
    return [part for part in field.split(MANY_JOINER) if part]


def read_rows(
    path: PathLike, schema: Schema, is_row: RowTest | None = None
) -> Iterator[NumberedRow]:
    """Each row's line number, and its field for each of the schema's columns."""
    for chunk in read_columns(path, schema, is_row):
        rows = zip(*chunk.columns, strict=True)  # transposed
        yield from zip(chunk.lines, rows, strict=True)


def read_keyed(path: PathLike, schema: Schema) -> dict[str, NumberedRow]:
    """The rows by their first field: each one's line number, and its other fields.

    A repeated row is taken once. A key with two different rows is refused.
    """
    rows: dict[str, NumberedRow] = {}
    for line, fields in read_rows(path, schema):
        key = fields[0]
        values = fields[1:]
        first_line, first_values = rows.setdefault(key, (line, values))
        if first_values != values:
            raise SvtoolError(
                f"{path} gives {key} two meanings: `{' '.join(first_values).strip()}` on line "
                f"{first_line} and `{' '.join(values).strip()}` on line {line}. Keep one."
            )
    return rows


def read_map(path: PathLike, key: str, value: str) -> dict[str, str]:
    """A list of two columns, such as utt2spk. `key` and `value` are the columns' names."""
    rows = read_keyed(path, Schema((key, value), required=2))
    return {name: field for name, (_, (field,)) in rows.items()}


def read_ids(path: PathLike, known: Collection[str] = ()) -> list[str]:
    """The distinct first fields, in order, so that any Kaldi list serves as a list of ids.

    A first line that starts with one of the `known` ids is no header, whatever its words.
    """
    rows = read_rows(path, IDS, is_row=lambda fields: fields[0] in known)
    return list(dict.fromkeys(name for _, (name, _) in rows))


def number(text: str, path: PathLike, line: int) -> float:
    """A field as a number, with a decimal point or comma. `path` and `line` are for messages.

    A field such as `1,234`, whose comma could mark the thousands, is refused.
    """
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", text):
        raise SvtoolError(
            f"{path}, line {line}: `{text}` is ambiguous. Write it with a decimal point."
        )
    try:
        return float(text.replace(",", ".").replace(UNICODE_MINUS, "-"))
    except ValueError:
        raise SvtoolError(f"{path}, line {line}: `{text}` is not a number.") from None


def quoted(field: str) -> str:
    """The field, in quotes if it would not read back the same without them."""
    return f'"{field}"' if re.search(r"[\s,;]|^#", field) else field


def format_rows(rows: Iterable[Iterable[object]]) -> str:
    """The text of a list: a line for each row, with spaces between its fields."""
    return "".join(" ".join(quoted(str(field)) for field in row) + "\n" for row in rows)
