"""Score each trial, by cosine or with a model."""

import logging
from dataclasses import dataclass

from svtool.commands.declaration import command
from svtool.options import input_file
from svtool.paths import PathLike
from svtool.pipeline.options import ScoringOptions, Sharded

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class ScoreOptions(ScoringOptions, Sharded):
    """Options of `score`."""

    model: PathLike | None = input_file(
        "The back end, which decides what is scored: vectors (PLDA, cosine, SVM), statistics or "
        "features (JFA), features (a UBM, for GMM-UBM) or DATA (a system). Default: plain cosine.",
        "MODEL.h5",
    )


@command(
    usage="VECTORS.h5 TRIALS SCORES",
    writes="scores",
    makes="scores",
    example="exp/eval.ivector.h5 data/eval/trials exp/scores --model exp/plda.h5",
)
def score(
    vectors: PathLike, trials: PathLike, scores: PathLike, options: ScoreOptions = ScoreOptions()
) -> None:
    """Writes a score for each trial, in the trials' order.

    Args:
        vectors: The utterances, in the form that the model takes: an archive of vectors,
            statistics or features, or a folder of audio for a whole system.
        trials: The trial list.
        scores: The file to write: text, or HDF5 if its name ends in .h5.
        options: The model, where enrolments come from, and any score normalisation.
    """
    import numpy as np

    from svtool.archives.scores import write_scores
    from svtool.corpus.data import read_groups
    from svtool.corpus.trial_lists import read_trials
    from svtool.pipeline import flattery
    from svtool.pipeline.backend_loading import load_back_end, plain_cosine
    from svtool.pipeline.scoring_inputs import listed_ids
    from svtool.pipeline.shards import as_shard, shard_rows

    def known_ids() -> list[str]:
        inputs = [vectors, options.enrol] if options.enrol else [vectors]
        models = list(read_groups(options.enrol_map)) if options.enrol_map else []
        return models + [name for path in inputs for name in listed_ids(path, options)]

    all_trials = read_trials(trials, known_ids=known_ids)
    if options.model:
        back_end = load_back_end(options.model, options)
        lineage = {"backend": back_end.file.header.fingerprint}
    else:
        back_end = plain_cosine(vectors, options)
        lineage = {}
    header = back_end.file.header.derive("scores", options.record(), **lineage)

    chosen_trials = all_trials
    if options.shard:
        chosen_trials = all_trials[shard_rows(options, np.ones(len(all_trials)))].compact()
        header = as_shard(
            header, options, all_trials.enrol_ids, all_trials.test_ids, all_trials.keys
        )
    scored = back_end.score(vectors, chosen_trials, trials)
    for warning in flattery.warnings_of(scored.marks):
        log.warning(warning)
    header.details.update(scored.marks)
    write_scores(scores, chosen_trials, scored.scores, header)
