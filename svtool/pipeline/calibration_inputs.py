"""Reading what a calibration takes: several systems' scores, and the trials' durations."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svtool.archives.reader import open_archive
from svtool.archives.scores import is_hdf5_name, read_scores
from svtool.arrays import Floats
from svtool.backend.calibration import shortness
from svtool.corpus import lists
from svtool.corpus.data import read_groups
from svtool.corpus.ids import require_ids
from svtool.corpus.trials import Trials, scores_of
from svtool.errors import SvtoolError
from svtool.paths import PathLike
from svtool.pipeline import flattery
from svtool.pipeline.options import DurationOptions

DURATIONS = lists.Schema(("utterance", "duration"), 2)


@dataclass(frozen=True)
class SystemScores:
    """Several systems' scores for the same trials.

    Attributes:
        trials: The trials.
        scores: (trials, systems).
        backends: The fingerprint of each system's back end, or "" if its file records none.
        marks: Those of `flattery` that any of the files has.
    """

    trials: Trials
    scores: Floats
    backends: list[str]
    marks: dict[str, bool]

    @classmethod
    def read(
        cls, paths: Sequence[PathLike], trials: Trials | None, named_in: PathLike
    ) -> "SystemScores":
        """Reads a score file for each system.

        Args:
            paths: The score files.
            trials: The trials that each must have a score for; None for those of the first.
            named_in: The file that lists those trials, for errors.
        """
        columns = []
        backends = []
        marks: dict[str, bool] = {}
        for path in paths:
            header, scored_trials, scores = read_scores(path)
            if trials is None:
                trials = scored_trials
            columns.append(scores_of(trials, named_in, scored_trials, scores, path))
            backends.append(header.lineage.get("backend", ""))
            marks |= flattery.marks_in(header)
        assert trials is not None
        return cls(trials, np.column_stack(columns), backends, marks)


def side_information(trials: Trials, named_in: PathLike, options: DurationOptions) -> Floats:
    """Each trial's `shortness`, from --durations.

    Args:
        trials: The trials.
        named_in: The file that lists them, for errors.
        options: Where the durations are, and the utterances of each model.

    Returns:
        (trials, 1), or (trials, 0) without --durations.
    """
    if not options.durations:
        return np.empty((len(trials), 0))
    seconds = _utterance_seconds(options.durations)
    durations_path = options.durations[0]
    if options.enrol_map:
        seconds |= _model_seconds(options.enrol_map, seconds, durations_path)
    enrol_seconds = _look_up(trials.enrol_ids, named_in, seconds, durations_path)
    test_seconds = _look_up(trials.test_ids, named_in, seconds, durations_path)
    return shortness(enrol_seconds[trials.enrol], test_seconds[trials.test])[:, None]


def _utterance_seconds(paths: Sequence[PathLike]) -> dict[str, float]:
    """Seconds of speech by id, from archives or from lists of `id seconds`."""
    seconds: dict[str, float] = {}
    for path in paths:
        if is_hdf5_name(path):
            table = open_archive(path).utterances
            seconds.update(zip(table.ids, table.durations, strict=True))
        else:
            for name, (line, (text,)) in lists.read_keyed(path, DURATIONS).items():
                seconds[name] = lists.number(text, path, line)
    if not seconds or not all(0 < value < np.inf for value in seconds.values()):
        raise SvtoolError("--durations must give each utterance a positive number of seconds.")
    return seconds


def _model_seconds(
    enrol_map: PathLike, seconds: dict[str, float], durations_path: PathLike
) -> dict[str, float]:
    """The total seconds of each model's utterances."""
    groups = read_groups(enrol_map)
    members = [name for group in groups.values() for name in group]
    member_seconds = _look_up(members, enrol_map, seconds, durations_path)
    seconds_of = dict(zip(members, member_seconds, strict=True))
    return {model: sum(seconds_of[name] for name in group) for model, group in groups.items()}


def _look_up(
    ids: Sequence[str], named_in: PathLike, seconds: dict[str, float], durations_path: PathLike
) -> Floats:
    """The seconds of each id, which need not be spelt exactly as in the durations' file."""
    rows = require_ids(ids, named_in, list(seconds), durations_path)
    return np.array(list(seconds.values()))[rows]
