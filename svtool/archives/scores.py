"""Score files: `enrol test score` text, or HDF5 if the name ends in .h5."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from svtool.archives import hdf5
from svtool.archives.checksums import read_array, read_strings, write_array
from svtool.archives.header import Header
from svtool.archives.origins import read_origin, write_origin
from svtool.archives.parts import part_paths, require_one_job, shard_number, without_shard_mark
from svtool.arrays import Floats, Ints
from svtool.corpus.trial_lists import read_text_scores
from svtool.corpus.trials import Trials, format_scores
from svtool.errors import SvtoolError, examples
from svtool.output import OutputKind, opening_rows, writing_text
from svtool.paths import PathLike
from svtool.text import read_chunks

# A shard in text says which it is in a first comment, so that merging can check it like HDF5.
SHARD_MARK = "# svtool "
SHARD_COMMENT = re.compile(re.escape(SHARD_MARK) + r'(\{"shard": \[\d+, \d+\], "job": "\w+"\})\n')
WRITTEN_SCORE = re.compile(r"-?\d+(\.\d+)?(e[-+]\d+)?")


class ScoreFile(NamedTuple):
    """The contents of a score file."""

    header: Header
    trials: Trials
    scores: Floats  # (trials,)


class _TrialSide(NamedTuple):
    """The enrolment or the test side of some trials."""

    ids: Sequence[str]  # distinct
    positions: Ints  # of each trial's id in `ids`


def is_hdf5_name(path: PathLike) -> bool:
    """Whether a file of this name is HDF5 and not text."""
    return Path(path).suffix.lower() == ".h5"


def _is_score_file(path: Path) -> bool:
    """Rows that end in 0 or 1 alone are labelled trials, unless svtool's record says otherwise."""
    header = hdf5.header_if_any(path) or read_origin(path)
    if header:
        return header.kind == "scores"
    rows = opening_rows(path)
    if not all(len(row) == 3 and WRITTEN_SCORE.fullmatch(row[2]) for row in rows):
        return False
    return any("." in score for _, _, score in rows)


SCORES = OutputKind("a score file", _is_score_file)


def write_scores(path: PathLike, trials: Trials, scores: Floats, header: Header) -> None:
    """Writes a score for each trial. Text has its header in a hidden file beside it."""
    if not is_hdf5_name(path):
        mark = {name: header.details[name] for name in ("shard", "job") if name in header.details}
        comment = f"{SHARD_MARK}{json.dumps(mark)}\n" if "shard" in mark else ""
        with writing_text(path, SCORES) as file:
            file.write(comment)
            file.writelines(format_scores(trials, scores))
        write_origin(path, header)
        return
    with hdf5.writing(path, SCORES) as writer:
        _write_side(writer.file, "enrol", _TrialSide(trials.enrol_ids, trials.enrol))
        _write_side(writer.file, "test", _TrialSide(trials.test_ids, trials.test))
        write_array(writer.file, "scores", scores)
        header.write(writer.file)


def read_scores(path: PathLike) -> ScoreFile:
    """Reads a score file or a folder of its parts. Scores that are not finite are refused."""
    score_file = join_scores(part_paths(path), path, whole=Path(path).is_dir())
    bad_rows = np.flatnonzero(~np.isfinite(score_file.scores))
    if len(bad_rows):
        bad_trials = examples(map(score_file.trials.name, bad_rows))
        raise SvtoolError(
            f"{path} has {len(bad_rows)} scores that are NaN or infinite: {bad_trials}."
        )
    return score_file


def join_scores(paths: list[Path], name: PathLike, whole: bool = True) -> ScoreFile:
    """Reads parts as one file, in the order of their shards, which is that of the trials.

    Args:
        paths: The parts' files, in any order.
        name: What errors call the parts together.
        whole: Shards must make up one whole job.
    """
    parts = [_read_hdf5(path) if is_hdf5_name(path) else _read_text(path) for path in paths]
    headers = [part.header for part in parts]
    # Text of different models may be joined, as that of a model for each gender is.
    are_separate_texts = not any(map(is_hdf5_name, paths)) and not any(map(shard_number, headers))
    if not are_separate_texts:
        require_one_job(list(zip(paths, headers, strict=True)), name, whole)
    parts.sort(key=lambda part: shard_number(part.header))
    first = parts[0]
    # A doubt about any part is a doubt about the whole.
    details = {name: value for part in parts for name, value in part.header.details.items()}
    header = without_shard_mark(replace(first.header, details=details))
    if are_separate_texts and any(other.lineage != header.lineage for other in headers):
        details["backends"] = [other.lineage.get("backend", "") for other in headers]
        header = Header("scores", details=details)
    if len(parts) == 1:
        return ScoreFile(header, first.trials, first.scores)
    trials = _join_trials([part.trials for part in parts])
    return ScoreFile(header, trials, np.concatenate([part.scores for part in parts]))


def _read_text(path: Path) -> ScoreFile:
    trials, scores = read_text_scores(path)
    header = read_origin(path) or Header("scores", details=_shard_details(path))
    return ScoreFile(header, trials, scores)


def _shard_details(path: Path) -> dict[str, Any]:
    """The details in a text file's first line, if it is a shard's comment."""
    if not path.is_file():  # a pipe cannot be read again
        return {}
    _, first_lines = next(read_chunks(path))
    comment = SHARD_COMMENT.match(first_lines)
    return json.loads(comment[1]) if comment else {}


def _read_hdf5(path: Path) -> ScoreFile:
    with hdf5.reading(path) as file:
        header = Header.read(file, path)
        header.require_kind(path, ["scores"])
        scores = read_array(file, "scores")
        enrol = _read_side(file, "enrol", scores.shape)
        test = _read_side(file, "test", scores.shape)
        trials = Trials(enrol.ids, test.ids, enrol.positions, test.positions)
        return ScoreFile(header, trials, scores)


def _write_side(file: h5py.File, name: str, side: _TrialSide) -> None:
    write_array(file, f"{name}_ids", np.array(side.ids, object))
    write_array(file, name, side.positions.astype(np.int32))


def _read_side(file: h5py.File, name: str, scores_shape: tuple[int, ...]) -> _TrialSide:
    ids = read_strings(file, f"{name}_ids").tolist()
    positions = read_array(file, name)
    if positions.shape != scores_shape or ((positions < 0) | (positions >= len(ids))).any():
        raise ValueError("its trials do not fit its ids and scores")
    return _TrialSide(ids, positions)


def _join_trials(parts: Sequence[Trials]) -> Trials:
    enrol = _join_sides([_TrialSide(part.enrol_ids, part.enrol) for part in parts])
    test = _join_sides([_TrialSide(part.test_ids, part.test) for part in parts])
    return Trials(enrol.ids, test.ids, enrol.positions, test.positions)


def _join_sides(sides: Sequence[_TrialSide]) -> _TrialSide:
    """One side of all parts' trials, renumbered for one list of distinct ids."""
    position_of: dict[str, int] = {}
    renumbered = []
    for side in sides:
        new_positions = [position_of.setdefault(name, len(position_of)) for name in side.ids]
        renumbered.append(np.array(new_positions, np.int32)[side.positions])
    return _TrialSide(list(position_of), np.concatenate(renumbered))
