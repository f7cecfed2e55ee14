"""eval-eer."""

from typing import Any

from svtool.archives.scores import read_scores
from svtool.corpus.trials import distinct_rows, read_trials, scores_of
from svtool.evaluation.detection import Roc
from svtool.options.base import PathLike
from svtool.options.evaluation import EerOptions
from svtool.stages.base import stage


@stage()
def eval_eer(
    scores: PathLike, trials: PathLike, options: EerOptions = EerOptions()
) -> dict[str, Any]:
    """The equal error rate and the least detection cost, with their thresholds."""
    key = read_trials(trials, labelled=True)
    assert key.targets is not None
    distinct_rows(key, key.targets, trials, "label")
    _, scored, values = read_scores(scores)
    roc = Roc.of(scores_of(key, trials, scored, values, scores), key.targets)
    return {
        "eer": roc.eer,
        "threshold": roc.eer_threshold,
        "min_dcf": roc.min_dcf(options),
        "min_dcf_threshold": roc.min_dcf_threshold(options),
        **options.operating_point,
        "targets": int(roc.targets.sum()),
        "nontargets": int(roc.nontargets.sum()),
    }
