"""score."""

from collections.abc import Sequence

import numpy as np

from svtool.archives.hdf5 import Header, require_same_lineage
from svtool.archives.models import ModelFile, load_model
from svtool.archives.reader import Archive
from svtool.archives.scores import write_scores
from svtool.arrays import Ints
from svtool.backend.cosine import Cosine
from svtool.backend.scoring import Pool, score_trials
from svtool.corpus.data import read_groups
from svtool.corpus.ids import require_ids
from svtool.corpus.trials import read_trials
from svtool.errors import SvtoolError
from svtool.options.backend import ScoreOptions
from svtool.options.base import PathLike
from svtool.stages.base import as_shard, open_subset, shard_rows, stage


def _find(wanted: Sequence[str], named_in: PathLike, archive: Archive) -> Ints:
    return require_ids(
        wanted, named_in, archive.utterances.ids.tolist(), archive.path, archive.skipped
    )


def _pool(archive: Archive, model: ModelFile) -> Pool:
    require_same_lineage(model.header, model.path, archive.header, archive.path)
    return Pool(
        lambda rows: archive[rows].vectors(), np.full(len(archive), 10.0 * archive.row_bytes)
    )


def _groups(
    names: Sequence[str], trials: PathLike, archive: Archive, enrol_map: PathLike | None
) -> list[Ints]:
    if enrol_map is None:
        return list(_find(names, trials, archive)[:, None])
    listed = read_groups(enrol_map)
    members = list(listed.values())
    chosen = [members[at] for at in require_ids(names, trials, list(listed), enrol_map)]
    rows = _find([name for group in chosen for name in group], enrol_map, archive)
    return np.split(rows, np.cumsum([len(group) for group in chosen])[:-1])


@stage(writes="scores")
def score(
    vectors: PathLike, trials: PathLike, scores: PathLike, options: ScoreOptions = ScoreOptions()
) -> None:
    """Writes a score for each trial, in the trials' order."""
    test = open_subset(vectors, options.subset, "vectors")
    enrol = open_subset(options.enrol, None, "vectors") if options.enrol else test
    model = (
        load_model(options.model, "plda", "cosine")
        if options.model
        else ModelFile(vectors, test.header, Cosine())
    )
    if enrol.shapes != test.shapes:
        raise SvtoolError(f"{enrol.path} and {test.path} hold vectors of different sizes.")
    listed = read_trials(trials)
    header = Header("scores", options.record(), test.header.frontend, test.header.lineage)
    header = as_shard(header, options, listed.enrol_ids, listed.test_ids, listed.keys)
    if options.shard:
        listed = listed[shard_rows(options, np.ones(len(listed)))].compact()
    groups = _groups(listed.enrol_ids, trials, enrol, options.enrol_map)
    tests = _find(listed.test_ids, trials, test)[listed.test]
    pools = _pool(enrol, model), _pool(test, model)
    values = score_trials(
        model.model, pools[0], groups, pools[1], listed.enrol, tests, options.memory_bytes
    )
    write_scores(scores, listed, values, header)
