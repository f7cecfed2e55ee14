"""The kinds of output by name, so that a command can check its output's place before it works."""

from pathlib import Path

from svtool.archives.hdf5 import hdf5_kind
from svtool.archives.origins import read_origin
from svtool.archives.scores import SCORES
from svtool.corpus.data import LIST_NAMES
from svtool.corpus.trial_lists import LABELS
from svtool.corpus.trials import TRIAL_LIST
from svtool.corpus.turns import is_rttm
from svtool.output import OutputKind, opening_bytes, opening_rows

REPORT_MARK = b"content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\n<title>"
CASE_MARK = b"<h2>Propositions</h2>"
PLOT_MARK = "Drawn by svtool"

RESULTS = OutputKind(
    "a table of results",
    lambda path: opening_bytes(path).startswith(b"system\tset\tmetric\tvalue\n"),
)
SUMMARY = OutputKind(
    "a summary of results", lambda path: opening_bytes(path).startswith(b"| system |")
)
REPORT = OutputKind(
    "a report",
    lambda path: REPORT_MARK in opening_bytes(path) and CASE_MARK not in opening_bytes(path),
)
# A PDF has its metadata at its end.
PLOT = OutputKind("a plot", lambda path: PLOT_MARK.encode() in path.read_bytes())


def _recorded_kind(name: str, kind: str) -> OutputKind:
    """Text that a person might have written too, and so is known only by the record of its origin."""

    def recognises(path: Path) -> bool:
        origin = read_origin(path)
        return origin is not None and origin.kind == kind

    return OutputKind(name, recognises)


RTTM = _recorded_kind("an unedited diarisation", "rttm")
CLUSTERS = _recorded_kind("an unedited clustering", "clusters")
MATCHES = _recorded_kind("an unedited table of matches", "matches")
CASE_REPORT = _recorded_kind("an unedited case report", "case")

_NOT_ONLY_HDF5 = {
    "rttm": RTTM,
    "clusters": CLUSTERS,
    "scores": SCORES,
    "trials": TRIAL_LIST,
    "results": RESULTS,
    "summary": SUMMARY,
    "report": REPORT,
    "plot": PLOT,
}


def ranking_kind(top: int) -> OutputKind:
    """Rankings of the `top` best speakers. Only one of a single speaker looks like utt2spk."""

    def recognises(path: Path) -> bool:
        rows = opening_rows(path)
        widths = {len(row) for row in rows}
        if len(widths) != 1 or min(widths) < (2 if top == 1 else 3) or path.name in LIST_NAMES:
            return False
        # Each test has one row, and the speakers are the same few in every row.
        speakers = [speaker for row in rows for speaker in row[1:]]
        has_one_row_each = len({row[0] for row in rows}) == len(rows)
        repeats_speakers = len(rows) == 1 or top == 1 or len(set(speakers)) < len(speakers)
        has_labels = any(all(row[end] in LABELS for row in rows) for end in (0, -1))
        is_other_list = (has_labels and widths == {3}) or SCORES.recognises(path) or is_rttm(path)
        return has_one_row_each and repeats_speakers and not is_other_list

    return OutputKind("a ranking", recognises)


def output_kind(name: str) -> OutputKind:
    """The kind that a command's `makes` names: one of those above, or a `Header.output_name`."""
    return _NOT_ONLY_HDF5.get(name) or hdf5_kind(name)
