"""train-calibration and calibrate."""

from collections.abc import Sequence

import numpy as np

from svtool.archives.reader import open_archive
from svtool.archives.scores import is_hdf5_name, read_scores
from svtool.arrays import Floats
from svtool.backend import calibration as fitting
from svtool.corpus import lists
from svtool.corpus.data import read_groups
from svtool.corpus.ids import require_ids
from svtool.corpus.trials import Trials, scores_of
from svtool.errors import SvtoolError
from svtool.paths import PathLike
from svtool.pipeline.options import DurationOptions


def _durations(options: DurationOptions) -> dict[str, float]:
    """Seconds of speech by id, from archives or `id seconds` lists. A model's are its utterances' sum."""
    seconds: dict[str, float] = {}
    for path in options.durations:
        if is_hdf5_name(path):
            table = open_archive(path).utterances
            seconds.update(zip(table.ids, table.durations, strict=True))
        else:
            rows = lists.read_keyed(path, lists.Schema(("utterance", "duration"), 2)).items()
            seconds.update((name, lists.number(text, path, line)) for name, (line, (text,)) in rows)
    if not seconds or not all(0 < value < np.inf for value in seconds.values()):
        raise SvtoolError("--durations must give each utterance a positive number of seconds.")
    if options.enrol_map:
        groups, values = read_groups(options.enrol_map), np.array(list(seconds.values()))
        members = [name for group in groups.values() for name in group]
        found = iter(require_ids(members, options.enrol_map, list(seconds), options.durations[0]))
        seconds |= {
            model: sum(values[next(found)] for _ in group) for model, group in groups.items()
        }
    return seconds


def _side(trials: Trials, named_in: PathLike, options: DurationOptions) -> Floats:
    if not options.durations:
        return np.empty((len(trials), 0))
    seconds = _durations(options)
    values = np.array(list(seconds.values()))
    enrol, test = (
        values[require_ids(ids, named_in, list(seconds), options.durations[0])]
        for ids in (trials.enrol_ids, trials.test_ids)
    )
    return fitting.shortness(enrol[trials.enrol], test[trials.test])[:, None]


def _stacked(
    files: Sequence[PathLike], wanted: Trials | None, named_in: PathLike
) -> tuple[Trials, Floats, list[str]]:
    """Each file's scores for the wanted trials, or for the first file's; and what made each file."""
    columns, makers = [], []
    for path in files:
        header, trials, scores = read_scores(path)
        wanted = wanted or trials
        columns.append(scores_of(wanted, named_in, trials, scores, path))
        makers.append(header.lineage.get("backend", ""))
    assert wanted is not None
    return wanted, np.column_stack(columns), makers
