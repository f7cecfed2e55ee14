"""Plots of one system's scores: histograms, a Tippett plot, an ECE plot and a calibration curve."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from svtool.arrays import Floats
from svtool.evaluation.detection import Roc
from svtool.evaluation.validation import QUANTILES


class LineStyle(NamedTuple):
    """How one class of trials is shown."""

    label: str
    colour: str


TARGET_STYLE = LineStyle("same speaker", "C0")
NONTARGET_STYLE = LineStyle("different speakers", "C1")
HISTOGRAM_BINS = 60
HISTOGRAM_RANGE = (0.0005, 0.9995)  # quantiles, so that a few outliers do not squeeze the rest
TIPPETT_CAPTION = (
    "Evidence misleads where a curve is on the other's side of 0. The further apart, the better."
)
ECE_LOG10_ODDS = np.linspace(-2.5, 2.5, 101)
ECE_DECIMALS = 2  # of a log ratio, so that millions of trials come to a few thousand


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


def draw_tippett(
    axes: Axes, target_llrs: Floats, nontarget_llrs: Floats, marked: float | None = None
) -> None:
    """Draws a Tippett plot whose curves cross at the EER, from natural-log likelihood ratios.

    Args:
        marked: The ratio of one comparison, to show among them.
    """
    curves = (
        (target_llrs, QUANTILES, TARGET_STYLE, "at most"),
        (nontarget_llrs, 1 - QUANTILES, NONTARGET_STYLE, "at least"),
    )
    for llrs, shares, style, side in curves:
        log10_ratios = np.quantile(llrs, QUANTILES) / np.log(10)
        label = f"{style.label}: {side} this ratio"
        axes.plot(log10_ratios, 100 * shares, label=label, color=style.colour)
    axes.axvline(0, color="grey", linewidth=0.8)
    if marked is not None:
        axes.axvline(marked / np.log(10), color="black", linestyle="--", label="this comparison")
    axes.set(xlabel="log₁₀ likelihood ratio", ylabel="trials (%)", ylim=(-1, 101))
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), frameon=False)


def draw_cross_entropy(axes: Axes, roc: Roc) -> None:
    """Draws the empirical cross-entropy against the prior (Ramos and Gonzalez-Rodriguez, 2013)."""
    neutral = Roc(np.zeros(1), np.ones(1), np.ones(1))
    curves = (
        (roc.rounded(ECE_DECIMALS), "these ratios", "-"),
        (roc.recalibrated, "after the best calibration", "--"),
        (neutral, "a ratio of 1 for every trial", ":"),
    )
    for each, label, line in curves:
        bits = [each.cross_entropy(odds * np.log(10)) for odds in ECE_LOG10_ODDS]
        axes.plot(ECE_LOG10_ODDS, bits, line, label=label, color="grey" if line == ":" else None)
    axes.set(xlabel="log₁₀ prior odds of one speaker", ylabel="empirical cross-entropy (bits)")
    axes.set_ylim(bottom=0)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), frameon=False)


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
