"""Score each trial, by cosine or with a model."""

from dataclasses import dataclass

from svtool.commands.declaration import command
from svtool.options import input_file
from svtool.paths import PathLike
from svtool.pipeline.options import ScoringOptions, Sharded


@dataclass(frozen=True, kw_only=True)
class ScoreOptions(ScoringOptions, Sharded):
    model: PathLike | None = input_file(
        "The back end, which decides what is scored: vectors (PLDA, cosine, SVM), statistics or "
        "features (JFA), features (a UBM, for GMM-UBM) or DATA (a system). Default: plain cosine.",
        "MODEL.h5",
    )


@command(
    usage="VECTORS.h5 TRIALS SCORES",
    writes="scores",
    example="exp/eval.ivector.h5 data/eval/trials exp/scores --model exp/plda.h5",
)
def score(
    vectors: PathLike, trials: PathLike, scores: PathLike, options: ScoreOptions = ScoreOptions()
) -> None:
    """Writes a score for each trial, in the trials' order."""
    import numpy as np

    from svtool.archives.scores import write_scores
    from svtool.backend.scoring import score_trials
    from svtool.corpus.trials import read_trials
    from svtool.pipeline.shards import as_shard, shard_rows
    from svtool.pipeline.sides import ScoringJob

    listed = everything = read_trials(trials)
    if options.shard:
        listed = listed[shard_rows(options, np.ones(len(listed)))].compact()
    sides = ScoringJob.open(options.model, vectors, options, listed)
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
