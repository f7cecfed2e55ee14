"""One self-contained HTML page about a system's scores."""

import base64
from collections.abc import Callable, Iterable, Sequence
from html import escape
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from svtool.arrays import Flags, Floats, Ints
from svtool.evaluation.det import draw_det
from svtool.evaluation.detection import Roc
from svtool.evaluation.options import Costs
from svtool.evaluation.plotting import encoded, new_figure
from svtool.evaluation.score_plots import draw_calibration, draw_histograms, draw_tippett

STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 70rem; margin: 2rem auto; padding: 0 1rem; }
table { border-collapse: collapse; margin-bottom: 1rem; }
th, td { border-bottom: 1px solid #ccc; padding: .25rem .8rem .25rem 0; text-align: left; vertical-align: top; }
td { overflow-wrap: anywhere; }
td:first-child { overflow-wrap: normal; }
.grid { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(24rem, 100%), 1fr)); gap: 1rem 2rem; }
figure { margin: 0; } img { max-width: 100%; } figcaption { color: #444; }
"""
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
    """The report's HTML: metrics, four plots, the worst trials and the provenance.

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
    sources = "".join(
        f"<h3>{escape(heading)}</h3>{_table(facts.items())}"
        for heading, facts in provenance.items()
    )
    notices = "".join(f"<p><strong>{escape(warning)}</strong></p>" for warning in warnings)
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{escape(title)}</title><style>{STYLE}</style></head><body>
<h1>{escape(title)}</h1>
{notices}
<p>{metrics["targets"]:,} same-speaker and {metrics["nontargets"]:,} different-speaker trials.
Costs are for {point}. The actual DCF and Cllr mean something only if the scores are calibrated.</p>
{_metrics_table(metrics)}
<div class="grid">{_figures(scores, targets, costs)}</div>
<h2>The worst trials</h2><div class="grid">{_worst_trials(scores, targets, trial_name, worst)}</div>
<h2>Provenance</h2>{sources}
</body></html>
"""


def _metrics_table(metrics: dict[str, Any]) -> str:
    rows = []
    for name, title in METRIC_TITLES.items():
        bounds = [_metric_text(name, bound) for bound in metrics.get(f"{name}_interval", ())]
        rows.append([title, _metric_text(name, metrics[name]), " to ".join(bounds)])
    return _table(rows, heading=["metric", "value", "95 % interval, resampling speakers"])


def _metric_text(name: str, value: float) -> str:
    return f"{100 * value:.2f} %" if name == "eer" else f"{value:.3f}"


def _figures(scores: Floats, targets: Flags, costs: Costs) -> str:
    roc = Roc.of(scores, targets)
    target_scores = scores[targets]
    nontarget_scores = scores[~targets]
    figures = [
        _figure(
            "DET curve",
            "Lower and further left is better.",
            lambda axes: draw_det(axes, {"these scores": roc}, costs),
        ),
        _figure(
            "Score histograms",
            "The overlap is where errors are made.",
            lambda axes: draw_histograms(axes, target_scores, nontarget_scores),
        ),
        _figure(
            "Tippett plot",
            "It reads the scores as natural-log likelihood ratios.",
            lambda axes: draw_tippett(axes, target_scores, nontarget_scores),
        ),
        _figure(
            "Calibration",
            "Below the dashed line, a score favours one speaker too much.",
            lambda axes: draw_calibration(axes, roc),
        ),
    ]
    return "".join(figures)


def _figure(title: str, explanation: str, draw: Callable[[Axes], None]) -> str:
    """A captioned plot. Its image is embedded, so that the page needs no other file."""
    figure = new_figure(height=4.6)
    draw(figure.axes[0])
    png = base64.b64encode(encoded(figure, "png")).decode()
    image = f'<img alt="{title}" src="data:image/png;base64,{png}">'
    return f"<figure>{image}<figcaption>{title}. {explanation}</figcaption></figure>"


def _worst_trials(
    scores: Floats, targets: Flags, trial_name: Callable[[int], str], count: int
) -> str:
    """Two tables: the targets that score lowest, and the non-targets that score highest."""

    def listing(heading: str, trials: Ints) -> str:
        rows = [[trial_name(trial), f"{scores[trial]:.2f}"] for trial in trials.tolist()]
        table = _table(rows, heading=["trial", "score"])
        return f"<div><h3>{heading}</h3>{table}</div>"

    lowest_targets = np.flatnonzero(targets)[np.argsort(scores[targets])[:count]]
    highest_nontargets = np.flatnonzero(~targets)[np.argsort(-scores[~targets])[:count]]
    listings = [
        listing("Lowest scores of one speaker", lowest_targets),
        listing("Highest scores of two speakers", highest_nontargets),
    ]
    return "".join(listings)


def _table(rows: Iterable[Sequence[object]], heading: Sequence[str] = ()) -> str:
    lines = [_table_row("td", row) for row in rows]
    if heading:
        lines.insert(0, _table_row("th", heading))
    return "<table>" + "".join(lines) + "</table>"


def _table_row(tag: str, cells: Sequence[object]) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"
