"""score."""

import numpy as np

from svtool.archives.scores import write_scores
from svtool.backend.scoring import score_trials
from svtool.corpus.trials import read_trials
from svtool.options.backend import ScoreOptions
from svtool.options.base import PathLike
from svtool.stages.base import as_shard, shard_rows, stage
from svtool.stages.sides import Sides


@stage(writes="scores")
def score(
    vectors: PathLike, trials: PathLike, scores: PathLike, options: ScoreOptions = ScoreOptions()
) -> None:
    """Writes a score for each trial, in the trials' order."""
    listed = everything = read_trials(trials)
    if options.shard:
        listed = listed[shard_rows(options, np.ones(len(listed)))].compact()
    sides = Sides.open(options.model, vectors, options, listed)
    backend = {"backend": sides.model.header.fingerprint} if options.model else {}
    header = sides.model.header.derive("scores", options.record(), **backend)
    if options.shard:
        header = as_shard(
            header, options, everything.enrol_ids, everything.test_ids, everything.keys
        )
    pool, groups = sides.models(listed.enrol_ids, trials)
    tests = sides.test.find(listed.test_ids, trials)[listed.test]
    values = score_trials(
        sides.scorer(), pool, groups, sides.test.pool, listed.enrol, tests, options.memory_bytes
    )
    write_scores(scores, listed, values, header)
