"""Plots of one system's scores: histograms, a Tippett plot and a calibration curve."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from svtool.arrays import Floats
from svtool.evaluation.detection import Roc


class LineStyle(NamedTuple):
    """How one class of trials is shown."""

    label: str
    colour: str


TARGET_STYLE = LineStyle("same speaker", "C0")
NONTARGET_STYLE = LineStyle("different speakers", "C1")
HISTOGRAM_BINS = 60
HISTOGRAM_RANGE = (0.0005, 0.9995)  # quantiles, so that a few outliers do not squeeze the rest
TIPPETT_QUANTILES = np.linspace(0, 1, 1001)


def draw_histograms(axes: Axes, target_scores: Floats, nontarget_scores: Floats) -> None:
    """Draws a histogram of each class's scores, on the same bins."""
    score_range = np.quantile(np.concatenate([target_scores, nontarget_scores]), HISTOGRAM_RANGE)
    edges = np.histogram_bin_edges(score_range, HISTOGRAM_BINS)
    for scores, style in ((target_scores, TARGET_STYLE), (nontarget_scores, NONTARGET_STYLE)):
        counts, _ = np.histogram(scores, edges)
        shares = counts / len(scores)
        axes.stairs(
            100 * shares, edges, fill=True, alpha=0.55, label=style.label, color=style.colour
        )
    axes.set(xlabel="score", ylabel="share of the class (%)")
    axes.legend()


def draw_tippett(axes: Axes, target_scores: Floats, nontarget_scores: Floats) -> None:
    """Draws a Tippett plot: the share of each class that reaches each likelihood ratio.

    The scores are read as natural-log likelihood ratios.
    """
    percentages_above = 100 * (1 - TIPPETT_QUANTILES)
    for scores, style in ((target_scores, TARGET_STYLE), (nontarget_scores, NONTARGET_STYLE)):
        log10_ratios = np.quantile(scores, TIPPETT_QUANTILES) / np.log(10)
        axes.plot(log10_ratios, percentages_above, label=style.label, color=style.colour)
    axes.axvline(0, color="grey", linewidth=0.8)
    axes.set(xlabel="log₁₀ likelihood ratio", ylabel="trials with at least this ratio (%)")
    axes.legend()


def draw_calibration(axes: Axes, roc: Roc) -> None:
    """Draws the log-likelihood ratio observed in each bin of the ROC's hull, against the score."""
    hull = roc.hull
    mixed = np.flatnonzero((hull.targets > 0) & (hull.nontargets > 0))  # others' are infinite
    target_shares = hull.targets[mixed] / hull.targets.sum()
    nontarget_shares = hull.nontargets[mixed] / hull.nontargets.sum()
    observed_llrs = np.log(target_shares / nontarget_shares)

    # Each bin is a level step from its lower edge to its upper one.
    edges = np.append(hull.scores, roc.scores[-1])
    step_ends = np.column_stack([edges[mixed], edges[mixed + 1]]).ravel()
    axes.plot(step_ends, observed_llrs.repeat(2), label="these trials")
    axes.axline((0, 0), slope=1, color="grey", linestyle="--", label="perfect calibration")
    axes.set(xlabel="score", ylabel="natural-log likelihood ratio observed")
    axes.legend()
