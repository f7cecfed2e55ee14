"""One self-contained HTML page about a system's scores."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from svtool.arrays import Flags, Floats, Ints
from svtool.evaluation import pages
from svtool.evaluation.det import draw_det
from svtool.evaluation.detection import Roc
from svtool.evaluation.options import Costs
from svtool.evaluation.score_plots import (
    TIPPETT_CAPTION,
    draw_calibration,
    draw_cross_entropy,
    draw_histograms,
    draw_tippett,
)

METRIC_TITLES = {
    "eer": "EER",
    "min_dcf": "minDCF",
    "act_dcf": "actual DCF",
    "cllr": "Cllr",
    "min_cllr": "minCllr",
}


def page(
    *,
    title: str,
    scores: Floats,
    targets: Flags,
    trial_name: Callable[[int], str],
    metrics: dict[str, Any],
    provenance: dict[str, dict[str, object]],
    warnings: Sequence[str],
    costs: Costs,
    worst: int,
) -> str:
    """The report's HTML: metrics, five plots, the worst trials and the provenance.

    Args:
        title: The page's heading.
        scores: (trials,) each trial's score.
        targets: (trials,) whether each trial is of one speaker.
        trial_name: Gives the ids of the trial at a position.
        metrics: The metrics of these scores and their intervals, as `eval-eer` gives them.
        provenance: Facts by name, under a heading for each file that they describe.
        warnings: Reasons to doubt the system, which come first.
        costs: The operating point of the metrics.
        worst: How many trials of each class to list.
    """
    point = "P_target {p_target:g}, C_miss {c_miss:g} and C_fa {c_fa:g}".format_map(
        costs.operating_point
    )
    parts = [
        *map(pages.notice, warnings),
        *pages.cllr_notices(metrics["cllr"]),
        pages.paragraph(
            f"{metrics['targets']:,} same-speaker and {metrics['nontargets']:,} different-speaker "
            f"trials. Costs are for {point}. The actual DCF, Cllr and the last three plots read the "
            "scores as natural-log likelihood ratios."
        ),
        _metrics_table(metrics),
        pages.grid(_figures(scores, targets, costs)),
        pages.heading("The worst trials"),
        pages.grid(_worst_trials(scores, targets, trial_name, worst)),
        pages.heading("Provenance"),
    ]
    for heading, facts in provenance.items():
        parts += [pages.heading(heading, 3), pages.table(facts.items())]
    return pages.document(title, parts)


def _metrics_table(metrics: dict[str, Any]) -> str:
    rows = []
    for name, title in METRIC_TITLES.items():
        bounds = [_metric_text(name, bound) for bound in metrics.get(f"{name}_interval", ())]
        rows.append([title, _metric_text(name, metrics[name]), " to ".join(bounds)])
    return pages.table(rows, titles=["metric", "value", "95 % interval, resampling speakers"])


def _metric_text(name: str, value: float) -> str:
    return f"{100 * value:.2f} %" if name == "eer" else f"{value:.3f}"


def _figures(scores: Floats, targets: Flags, costs: Costs) -> list[str]:
    roc = Roc.of(scores, targets)
    target_scores = scores[targets]
    nontarget_scores = scores[~targets]
    return [
        pages.figure(
            "DET curve",
            "Lower and further left is better.",
            lambda axes: draw_det(axes, {"these scores": roc}, costs),
        ),
        pages.figure(
            "Score histograms",
            "The overlap is where errors are made.",
            lambda axes: draw_histograms(axes, target_scores, nontarget_scores),
        ),
        pages.figure(
            "Tippett plot",
            TIPPETT_CAPTION,
            lambda axes: draw_tippett(axes, target_scores, nontarget_scores),
        ),
        pages.figure(
            "Calibration",
            "Below the dashed line, a score favours one speaker too much.",
            lambda axes: draw_calibration(axes, roc),
        ),
        pages.figure(
            "Empirical cross-entropy (ECE)",
            "The ratios help wherever they lie under the dotted line. At even odds this is Cllr.",
            lambda axes: draw_cross_entropy(axes, roc),
        ),
    ]


def _worst_trials(
    scores: Floats, targets: Flags, trial_name: Callable[[int], str], count: int
) -> list[str]:
    """Two tables: the targets that score lowest, and the non-targets that score highest."""

    def listing(heading: str, trials: Ints) -> str:
        rows = [[trial_name(trial), f"{scores[trial]:.2f}"] for trial in trials.tolist()]
        table = pages.table(rows, titles=["trial", "score"])
        return pages.heading(heading, 3) + table

    lowest_targets = np.flatnonzero(targets)[np.argsort(scores[targets])[:count]]
    highest_nontargets = np.flatnonzero(~targets)[np.argsort(-scores[~targets])[:count]]
    return [
        listing("Lowest scores of one speaker", lowest_targets),
        listing("Highest scores of two speakers", highest_nontargets),
    ]
