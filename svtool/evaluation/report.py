"""One self-contained HTML page about a system's scores."""

import base64
from collections.abc import Callable, Iterable, Sequence
from html import escape
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from svtool.arrays import Flags, Floats
from svtool.evaluation.det import draw_det
from svtool.evaluation.detection import Roc
from svtool.evaluation.options import Costs
from svtool.evaluation.plotting import encoded, new_figure

STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 70rem; margin: 2rem auto; padding: 0 1rem; }
table { border-collapse: collapse; margin-bottom: 1rem; }
th, td { border-bottom: 1px solid #ccc; padding: .25rem .8rem .25rem 0; text-align: left; vertical-align: top; }
td { overflow-wrap: anywhere; }
td:first-child { overflow-wrap: normal; }
.grid { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(24rem, 100%), 1fr)); gap: 1rem 2rem; }
figure { margin: 0; } img { max-width: 100%; } figcaption { color: #444; }
"""
CLASSES = (("same speaker", "C0"), ("different speakers", "C1"))
POINTS = np.linspace(0, 1, 1001)


def _histograms(axes: Axes, scores: Sequence[Floats]) -> None:
    edges = np.histogram_bin_edges(np.quantile(np.concatenate(scores), [0.0005, 0.9995]), 60)
    for own, (label, colour) in zip(scores, CLASSES, strict=True):
        shares = np.histogram(own, edges)[0] / len(own)
        axes.stairs(100 * shares, edges, fill=True, alpha=0.55, label=label, color=colour)
    axes.set(xlabel="score", ylabel="share of the class (%)")
    axes.legend()


def _tippett(axes: Axes, scores: Sequence[Floats]) -> None:
    for own, (label, colour) in zip(scores, CLASSES, strict=True):
        axes.plot(
            np.quantile(own, POINTS) / np.log(10), 100 * (1 - POINTS), label=label, color=colour
        )
    axes.axvline(0, color="grey", linewidth=0.8)
    axes.set(xlabel="log₁₀ likelihood ratio", ylabel="trials with at least this ratio (%)")
    axes.legend()


def _calibration(axes: Axes, roc: Roc) -> None:
    hull = roc.hull
    mixed = np.flatnonzero((hull.targets > 0) & (hull.nontargets > 0))
    ideal = np.log(
        hull.targets[mixed] / hull.targets.sum() / (hull.nontargets[mixed] / hull.nontargets.sum())
    )
    edges = np.append(hull.scores, roc.scores[-1])
    axes.plot(
        np.column_stack([edges[mixed], edges[mixed + 1]]).ravel(),
        ideal.repeat(2),
        label="these trials",
    )
    axes.axline((0, 0), slope=1, color="grey", linestyle="--", label="perfect calibration")
    axes.set(xlabel="score", ylabel="natural-log likelihood ratio observed")
    axes.legend()


def _figure(caption: str, draw: Callable[[Axes], None]) -> str:
    figure = new_figure(height=4.6)
    draw(figure.axes[0])
    image = base64.b64encode(encoded(figure, "png")).decode()
    title = caption.split(".")[0]
    picture = f'<img alt="{title}" src="data:image/png;base64,{image}">'
    return f"<figure>{picture}<figcaption>{caption}</figcaption></figure>"


def _table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    return (
        "<table>"
        + line("th", heading) * bool(heading)
        + "".join(line("td", row) for row in rows)
        + "</table>"
    )


def _metric_rows(metrics: dict[str, Any]) -> Iterable[Sequence[str]]:
    names = {
        "eer": "EER",
        "min_dcf": "minDCF",
        "act_dcf": "actual DCF",
        "cllr": "Cllr",
        "min_cllr": "minCllr",
    }
    for key, title in names.items():
        shown = (lambda v: f"{100 * v:.2f} %") if key == "eer" else (lambda v: f"{v:.3f}")
        yield (
            title,
            shown(metrics[key]),
            " to ".join(map(shown, metrics.get(f"{key}_interval", ()))),
        )


def page(
    title: str,
    scores: Floats,
    targets: Flags,
    trial_name: Callable[[int], str],
    metrics: dict[str, Any],
    provenance: dict[str, dict[str, object]],
    costs: Costs,
    worst: int,
) -> str:
    roc, classes = Roc.of(scores, targets), (scores[targets], scores[~targets])
    figures = [
        _figure(
            "DET curve. Lower and further left is better.",
            lambda a: draw_det(a, {"these scores": roc}, costs),
        ),
        _figure(
            "Score histograms. The overlap is where errors are made.",
            lambda a: _histograms(a, classes),
        ),
        _figure(
            "Tippett plot. It reads the scores as natural-log likelihood ratios.",
            lambda a: _tippett(a, classes),
        ),
        _figure(
            "Calibration. Below the dashed line, a score favours one speaker too much.",
            lambda a: _calibration(a, roc),
        ),
    ]
    errors = []
    for heading, own, sign in (
        ("Lowest scores of one speaker", targets, 1),
        ("Highest scores of two speakers", ~targets, -1),
    ):
        rows = np.flatnonzero(own)[np.argsort(sign * scores[own])[:worst]].tolist()
        table = _table(
            ["trial", "score"], ([trial_name(row), f"{scores[row]:.2f}"] for row in rows)
        )
        errors.append(f"<div><h3>{heading}</h3>{table}</div>")
    point = "P_target {p_target:g}, C_miss {c_miss:g} and C_fa {c_fa:g}".format(
        **costs.operating_point
    )
    sources = "".join(
        f"<h3>{escape(name)}</h3>{_table([], facts.items())}" for name, facts in provenance.items()
    )
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{escape(title)}</title><style>{STYLE}</style></head><body>
<h1>{escape(title)}</h1>
<p>{metrics["targets"]:,} same-speaker and {metrics["nontargets"]:,} different-speaker trials.
Costs are for {point}. The actual DCF and Cllr mean something only if the scores are calibrated.</p>
{_table(["metric", "value", "95 % interval, resampling speakers"], _metric_rows(metrics))}
<div class="grid">{"".join(figures)}</div>
<h2>The worst trials</h2><div class="grid">{"".join(errors)}</div>
<h2>Provenance</h2>{sources}
</body></html>
"""
