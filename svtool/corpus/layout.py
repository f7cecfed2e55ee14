"""Working out a text list's layout from its first lines: title, separator and header."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from string import digits

from svtool.corpus.fields import split_line
from svtool.corpus.schema import ALL_HEADINGS, HEADINGS, Schema
from svtool.errors import SvtoolError
from svtool.paths import PathLike

SEPARATORS = "\t;,"  # in the order in which they are tried
MOST_TITLE_LINES = 5

# Whether these fields, which could be a header, are a row all the same.
RowTest = Callable[[Sequence[str]], bool]


@dataclass(frozen=True)
class Header:
    """A row that names a list's columns.

    Attributes:
        positions: Where each of the schema's columns stands in a row, or None if it is absent.
        names: The header's fields.
    """

    positions: list[int | None]
    names: list[str]

    def follows(self, schema: Schema) -> bool:
        """Whether the rows below would read the same with no header."""
        if schema.last != "many":
            return self.positions[: len(self.names)] == list(range(len(self.names))) and (
                len(self.names) <= len(schema.columns)
            )
        in_order = self.positions[: len(schema.columns)] == list(range(len(schema.columns)))
        # Where a list may have further columns, a header that names others says that it has them.
        further = {_as_heading(name).rstrip(digits) for name in self.names[len(schema.columns) :]}
        are_more_of_the_last = further <= {"", *HEADINGS[schema.columns[-1]].split()}
        return in_order and (are_more_of_the_last or not schema.named_only)

    @property
    def unused(self) -> list[str]:
        """The names of the columns that the schema has no use for."""
        return [
            name for place, name in enumerate(self.names) if name and place not in self.positions
        ]


@dataclass(frozen=True)
class Layout:
    """How one list is written.

    Attributes:
        separator: A tab, semicolon or comma; or None, for any white space.
        header_line: The number of the header's line, or 0 if there is none. Rows follow it.
        reordering: The header, if its columns are not simply the schema's.
    """

    separator: str | None
    header_line: int = 0
    reordering: Header | None = None


def _as_heading(field: str) -> str:
    return re.sub(r"[\W_]", "", field.lower())


def _position_of(column: str, headings: list[str], taken: list[int | None]) -> int | None:
    for heading in HEADINGS[column].split():
        if heading in headings and headings.index(heading) not in taken:
            return headings.index(heading)
    return None


def _parse_header(line: str, separator: str | None, schema: Schema) -> Header | None:
    """The line as a header, or None if it does not name the required columns."""
    names = split_line(line, separator)
    headings = [_as_heading(name) for name in names]
    positions: list[int | None] = []
    for column in schema.columns + schema.named_only:
        positions.append(_position_of(column, headings, taken=positions))
    if None in positions[: schema.required]:
        return None
    # One heading among several fields may be an id that happens to be such a word.
    named_columns = len(positions) - positions.count(None)
    if named_columns < min(2, len(headings), len(schema.columns)):
        return None
    return Header(positions, names)


def _all_fit(lines: Sequence[str], separator: str | None, schema: Schema) -> bool:
    return all(schema.fits(len(split_line(line, separator, schema))) for line in lines)


def _follows_first_word(separator: str, lines: Sequence[str]) -> bool:
    return all(re.match(rf"\s*[^\s{separator}]+\s*{separator}", line) for line in lines)


def _find_separator(lines: Sequence[str], schema: Schema) -> str | None:
    """A tab, semicolon or comma where the lines bear it out; else None, for any white space."""
    unquoted = [re.sub('"[^"]*"', "field", line) for line in lines]
    for separator in SEPARATORS:
        if separator not in unquoted[0]:
            continue
        if _parse_header(lines[0], separator, schema):
            return separator
        # Where white space fits too, a comma later in the line may be part of a path or a number.
        if _all_fit(lines, separator, schema) and (
            _follows_first_word(separator, unquoted) or not _all_fit(lines, None, schema)
        ):
            return separator
    if _parse_header(lines[0], None, schema) or len(lines) == 1 or _all_fit(lines, None, schema):
        return None
    # No separator fits every line. Follow the first, so that the error names a line that is bad.
    return _find_separator(lines[:1], schema)


def _is_title(line: str, separator: str, schema: Schema) -> bool:
    """Whether the line has too few cells filled to be a row."""
    filled = [cell for cell in split_line(line, separator, schema) if cell]
    return len(filled) < max(2, schema.required)


def _count_titles(lines: Sequence[str], schema: Schema) -> int:
    """How many lines of title stand above a spreadsheet's header."""
    for count, line in enumerate(lines[:MOST_TITLE_LINES]):
        for separator in SEPARATORS:
            if separator in line and _parse_header(line, separator, schema):
                only_titles = all(_is_title(above, separator, schema) for above in lines[:count])
                return count if only_titles else 0
    return 0


def _has_only_headings(line: str, separator: str | None, schema: Schema) -> bool:
    fields = split_line(line, separator, schema)
    return len(fields) > 1 and all(_as_heading(field) in ALL_HEADINGS for field in fields)


def detect_layout(
    sample: Sequence[tuple[int, str]], schema: Schema, path: PathLike, is_row: RowTest | None
) -> Layout:
    """The layout of a list. A header that names the wrong columns is refused.

    Args:
        sample: The first lines that are not blank, each after its number. At least one.
        schema: The columns that the list should have.
        path: The list, for messages.
        is_row: Has the last word on a first line that looks like a header.
    """
    lines = [line for _, line in sample]
    titles = _count_titles(lines, schema)
    separator = _find_separator(lines[titles:], schema)
    top_number, top_line = sample[titles]
    header = _parse_header(top_line, separator, schema)
    has_only_headings = _has_only_headings(top_line, separator, schema)
    if (
        (header or has_only_headings)
        and is_row
        and not titles
        and is_row(split_line(top_line, separator))
    ):
        return Layout(separator)
    if header:
        reordering = None if header.follows(schema) else header
        return Layout(separator, header_line=top_number, reordering=reordering)
    if has_only_headings:
        raise SvtoolError(
            f"{path}, line {top_number}: the header does not name the columns `{schema}`."
        )
    return Layout(separator)
