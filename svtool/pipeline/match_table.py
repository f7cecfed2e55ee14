"""The table that `identify` writes for a spreadsheet or a script."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from svtool.archives.header import Header
from svtool.archives.origins import write_origin
from svtool.output import writing_text
from svtool.paths import PathLike
from svtool.pipeline.identification import Answer
from svtool.pipeline.outputs import MATCHES

MATCH_COLUMNS = ("match", "llr", "probability")  # of each match, before its place
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")  # a spreadsheet would run such a cell


def _as_text(text: str | None) -> str:
    return f"'{text}" if text and text.startswith(FORMULA_STARTS) else text or ""


def _cells(answer: Answer) -> dict[str, Any]:
    cells = {"recording": _as_text(answer.recording), "error": _as_text(answer.error)}
    if answer.error:
        return cells
    cells["speaker"] = _as_text(answer.speaker) or "nobody"
    cells["probability_of_nobody"] = f"{answer.probability_of_nobody:.4f}"
    for place, match in enumerate(answer.matches, 1):
        values = _as_text(match.speaker), f"{match.llr:.3f}", f"{match.probability:.4f}"
        cells |= {
            f"{name}_{place}": value for name, value in zip(MATCH_COLUMNS, values, strict=True)
        }
    cells["speech_seconds"] = f"{answer.speech_seconds:.1f}"
    cells["warnings"] = " ".join(answer.warnings)
    return cells


def write_table(path: PathLike, system: Header, answers: Sequence[Answer]) -> None:
    """A line for each answer: with commas if the name ends in .csv, and else with tabs."""
    top = max(len(answer.matches) for answer in answers)
    of_matches = [f"{name}_{place + 1}" for place in range(top) for name in MATCH_COLUMNS]
    heading = ["recording", "speaker", "probability_of_nobody", *of_matches]
    heading += ["speech_seconds", "warnings", "error"]
    with writing_text(path, MATCHES) as file:
        delimiter = "," if Path(path).suffix.lower() == ".csv" else "\t"
        writer = csv.DictWriter(file, heading, delimiter=delimiter, lineterminator="\n")
        writer.writeheader()
        writer.writerows(map(_cells, answers))
    write_origin(path, system.derive("matches", {}))
