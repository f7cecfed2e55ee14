"""The one reader of text lists: wav.scp, utt2spk, segments, trials, scores and tables."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, takewhile

from svtool import limits
from svtool.errors import SvtoolError
from svtool.paths import PathLike
from svtool.text import read_chunks

SAMPLE_LINES = 50
MOST_TITLE_LINES = 5
END = "\0"  # marks line ends in the fast path; read_chunks refuses text that holds it

# What a header row may call each column. A header also gives the columns' order.
_UTTERANCE = "utt utterance uttid utteranceid segment segmentid id key name file filename"
HEADINGS = {
    "utterance": _UTTERANCE + " recording recordingid recoid wavid",
    "recording": "recording recordingid reco recoid rec recid wavid file",
    "speaker": "spk speaker spkid speakerid person talker label voxceleb1id voxceleb2id",
    "path": "path wav wavpath wavfile audio audiopath audiofile file filepath filename location",
    "start": "start begin starttime begintime from",
    "end": "end stop endtime to",
    "channel": "channel side",
    "gender": "gender sex",
    "name": "name vggface1id vggface2id",
    "session": "session sessionid chapter",
    "duration": "duration dur seconds length",
    "model": "model modelid enrol enroll enrolid enrollid spk speaker spkid speakerid",
    "enrol": "enrol enroll enrolment enrollment enrolid enrollid model modelid utt1 id1 file1 path1 "
    "speaker reference known",
    "test": "test testid segment segmentid probe utt2 id2 file2 path2 utt utterance questioned",
    "label": "label key target targettype istarget type truth answer class same",
    "score": "score scores llr similarity",
    "condition": "condition conditions",
    "system": "system",
    "set": "set",
    "metric": "metric",
    "value": "value",
}
ALL_HEADINGS = frozenset(" ".join(HEADINGS.values()).split())


@dataclass(frozen=True)
class Schema:
    """A list's columns, of which the first `required` must be there."""

    columns: tuple[str, ...]
    required: int
    last: str = "field"  # or "text": all after the first field; or "many": any number of fields

    def fits(self, count: int) -> bool:
        return self.required <= count and (self.last == "many" or count <= len(self.columns))

    def __str__(self) -> str:
        names = [c if i < self.required else f"[{c}]" for i, c in enumerate(self.columns)]
        return " ".join(names) + " ..." * (self.last == "many")


IDS = Schema(("utterance", "speaker"), 1, "many")


@dataclass(frozen=True)
class Chunk:
    """Some rows, by columns. A field that a row lacks is empty."""

    lines: Sequence[int]
    columns: list[Sequence[str]]


def _is_blank(line: str) -> bool:
    bare = line.lstrip("\ufeff").strip()
    return bare.startswith("#") or not bare.replace('""', "").strip(",; \t")


def _split(line: str, separator: str | None, schema: Schema) -> list[str]:
    line = line.strip().lstrip("\ufeff")  # a mark inside a file is left by joining files
    if separator is None and schema.last == "text":
        fields = re.split(r'(?<=")\s+' if line.startswith('"') else r"\s+", line, maxsplit=1)
        return [f[1:-1] if re.fullmatch(r'"[^"]*"', f) else f for f in fields]
    if separator is None:
        if '"' not in line and "#" not in line:
            return line.split()
        # A lone # starts a comment.
        words = takewhile(lambda word: word[1] != "#", re.findall(r'"([^"]*)"(?!\S)|(\S+)', line))
        return [within or bare for within, bare in words]
    fields = [
        f.strip() for f in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    ]
    if line.count('"') % 2 and re.search(f'(^|{separator}) *"', line):
        return []  # a quoted field that runs on to the next line
    if separator == "\t":
        fields = [field for field in fields if field]  # columns lined up with several tabs
    while fields and not fields[-1]:
        fields.pop()
    if schema.last == "text" and len(fields) > len(schema.columns):
        *leading, rest = line.split(separator, len(schema.columns) - 1)
        return [field.strip() for field in (*leading, rest)]
    return fields


def _heading(field: str) -> str:
    return re.sub(r"[\W_]", "", field.lower())


def _header(
    line: str, separator: str | None, schema: Schema
) -> tuple[list[int | None], int] | None:
    """If this line is a header: where each column stands, and how many fields there are."""
    fields = _split(line, separator, replace(schema, last="field"))
    names = [_heading(field) for field in fields]
    order: list[int | None] = []
    for column in schema.columns:
        known = HEADINGS[column].split()
        found = [
            names.index(name) for name in known if name in names and names.index(name) not in order
        ]
        order.append(found[0] if found else None)
    named = len(order) - order.count(None)
    if None in order[: schema.required] or named < min(2, len(fields), len(schema.columns)):
        return None
    return order, len(fields)


def _separator(sample: list[str], schema: Schema) -> str | None:
    """A tab, semicolon or comma where the lines bear it out; else None, for any white space."""

    def fits(separator: str | None) -> bool:
        return all(schema.fits(len(_split(line, separator, schema))) for line in sample)

    unquoted = [re.sub('"[^"]*"', "field", line) for line in sample]

    def after_first_field(mark: str) -> bool:
        return all(re.match(rf"\s*[^\s{mark}]+\s*{mark}", line) for line in unquoted)

    for mark in "\t;,":
        if mark in unquoted[0] and _header(sample[0], mark, schema):
            return mark
        if mark in unquoted[0] and fits(mark) and (after_first_field(mark) or not fits(None)):
            return mark
    if _header(sample[0], None, schema):
        return None
    # No separator fits every line. Follow the first, so that the error names a line that is bad.
    return _separator(sample[:1], schema) if len(sample) > 1 and not fits(None) else None


def _title_lines(sample: list[str], schema: Schema) -> int:
    """How many lines stand above a spreadsheet's header. None of them may be a whole row."""
    for at, line in enumerate(sample[:MOST_TITLE_LINES]):
        for mark in "\t;,":
            if mark in line and _header(line, mark, schema):
                titles = (list(filter(None, _split(above, mark, schema))) for above in sample[:at])
                return at if all(len(fields) < max(2, schema.required) for fields in titles) else 0
    return 0


def _clean_columns(text: str, separator: str | None, schema: Schema) -> list[Sequence[str]] | None:
    """Splits a chunk in one call if every line is plain and of one width. Millions of trials are."""
    if schema.last != "field" or any(mark in text for mark in '#"\ufeff'):
        return None
    if separator is not None:
        if " " in text or separator * 2 in text or f"\n{separator}" in f"\n{text}":
            return None
        text = text.replace(separator, " ")
    elif ",," in text or ";;" in text:
        return None
    fields, lines = text.replace("\n", f" {END} ").split(), text.count("\n")
    width = fields.index(END)
    if (
        not schema.fits(width)
        or len(fields) != lines * (width + 1)
        or fields[width :: width + 1].count(END) != lines
    ):
        return None
    return [
        fields[i :: width + 1] if i < width else [""] * lines for i in range(len(schema.columns))
    ]


def _numbered(first: int, text: str) -> Iterator[tuple[int, str]]:
    return ((n, line) for n, line in enumerate(text[:-1].split("\n"), first) if not _is_blank(line))


def read_columns(path: PathLike, schema: Schema) -> Iterator[Chunk]:
    """The list's rows in chunks. In a "many" column, the fields are joined by newlines."""
    chunks = read_chunks(path, limits.LINE_CHARACTERS * (256 if schema.last == "many" else 1))
    for first, text in chunks:
        if sample := list(islice(_numbered(first, text), SAMPLE_LINES)):
            break
    else:
        return
    try:
        sample = sample[_title_lines([line for _, line in sample], schema) :]
        separator = _separator([line for _, line in sample], schema)
        top = _split(sample[0][1], separator, schema)
        if (
            len(top) > 1
            and all(_heading(name) in ALL_HEADINGS for name in top)
            and not _header(sample[0][1], separator, schema)
        ):
            raise SvtoolError(
                f"{path}, line {sample[0][0]}: the header does not name the columns `{schema}`."
            )
        if layout := _header(sample[0][1], separator, schema):
            first, text = sample[0][0] + 1, text.split("\n", sample[0][0] - first + 1)[-1]
            order, width = layout
            known = width if schema.last != "many" else len(order)
            layout = None if order[:known] == list(range(known)) else layout
        for start, lines in chain([(first, text)] if text else [], chunks):
            if not layout and (columns := _clean_columns(lines, separator, schema)):
                yield Chunk(range(start, start + len(columns[0])), columns)
            elif numbered := list(_numbered(start, lines)):
                rows = [_row(path, n, line, separator, schema, layout) for n, line in numbered]
                yield Chunk([n for n, _ in numbered], list(zip(*rows, strict=True)))
    except csv.Error as error:
        raise SvtoolError(f"{path} cannot be read as a table: {error}.") from error


def _row(
    path: PathLike,
    number: int,
    line: str,
    separator: str | None,
    schema: Schema,
    layout: tuple[list[int | None], int] | None,
) -> list[str]:
    width = len(schema.columns)
    if layout:
        found = _split(line, separator, Schema(schema.columns, schema.required))
        fields = ["" if at is None or at >= len(found) else found[at] for at in layout[0]]
        valid = len(found) <= layout[1] or schema.last == "many"
    else:
        fields = _split(line, separator, schema)
        if not schema.fits(len(fields)) and separator == "\t":
            fields = _split(line, None, schema)  # tabs on some lines, spaces on others
        valid = schema.fits(len(fields))
    if not valid or not all(fields[: schema.required]):
        raise SvtoolError(
            f"{path}, line {number}: expected `{schema}`, but found `{line.strip()[:200]}`."
        )
    if schema.last == "many":
        fields = [*fields[: width - 1], "\n".join(fields[width - 1 :])]
    return fields + [""] * (width - len(fields))


def read_rows(path: PathLike, schema: Schema) -> Iterator[tuple[int, tuple[str, ...]]]:
    """Each row with its line number."""
    for chunk in read_columns(path, schema):
        yield from zip(chunk.lines, zip(*chunk.columns, strict=True), strict=True)


def read_keyed(path: PathLike, schema: Schema) -> dict[str, tuple[int, tuple[str, ...]]]:
    """Rows by their first field. A repeated line is taken once; two meanings are refused."""
    rows: dict[str, tuple[int, tuple[str, ...]]] = {}
    for number, (key, *values) in read_rows(path, schema):
        earlier, meaning = rows.setdefault(key, (number, tuple(values)))
        if meaning != tuple(values):
            raise SvtoolError(
                f"{path} gives {key} two meanings: `{' '.join(meaning).strip()}` on line {earlier} "
                f"and `{' '.join(values).strip()}` on line {number}. Keep one."
            )
    return rows


def read_map(path: PathLike, key: str, value: str) -> dict[str, str]:
    return {k: values[0] for k, (_, values) in read_keyed(path, Schema((key, value), 2)).items()}


def read_ids(path: PathLike) -> list[str]:
    """The first field of each line, so that any Kaldi list serves as a list of ids."""
    return list(dict.fromkeys(row[0] for _, row in read_rows(path, IDS)))


def number(text: str, path: PathLike, line: int) -> float:
    """A number with a decimal point or comma. One that could hold a thousands mark is refused."""
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", text):
        raise SvtoolError(
            f"{path}, line {line}: `{text}` is ambiguous. Write it with a decimal point."
        )
    try:
        return float(text.replace(",", ".").replace("\u2212", "-"))
    except ValueError:
        raise SvtoolError(f"{path}, line {line}: `{text}` is not a number.") from None


def quoted(field: str) -> str:
    """The field as a list must hold it to read back the same."""
    return f'"{field}"' if re.search(r"[\s,;]|^#", field) else field


def format_rows(rows: Iterable[Iterable[object]]) -> str:
    return "".join(" ".join(quoted(str(field)) for field in row) + "\n" for row in rows)
