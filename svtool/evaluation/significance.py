"""How sure an error rate is, and whether two of them differ."""

from collections.abc import Iterator
from statistics import NormalDist
from typing import Any

import numpy as np

from svtool.arrays import Flags, Floats, Ints
from svtool.compute.progress import progress
from svtool.evaluation.detection import Roc
from svtool.evaluation.options import Costs

CONFIDENCE = 0.95
METRICS = ("eer", "min_dcf", "act_dcf", "cllr", "min_cllr")


def least_significant_difference(baseline: Any, trials: int) -> Any:
    """The least rise in an error rate that the paper's test finds significant (its Fig. 11)."""
    k = NormalDist().inv_cdf((1 + CONFIDENCE) / 2) ** 2 / trials
    # The positive root of d² = k (e (1 - e) + (e + d) (1 - e - d)).
    slope = k * (1 - 2 * baseline)
    return (slope + np.sqrt(slope**2 + 8 * k * (1 + k) * baseline * (1 - baseline))) / (2 * (1 + k))


def proportions_test(first: float, second: float, trials: int) -> dict[str, Any]:
    """Jiang and Leung's test, which takes every trial to be independent of the others."""
    spread = np.sqrt((first * (1 - first) + second * (1 - second)) / trials)
    p_value = (
        2 * NormalDist().cdf(-abs(first - second) / spread) if spread else float(first == second)
    )
    return {"p_value": p_value, "significant": bool(p_value < 1 - CONFIDENCE)}


def speaker_draws(speakers: int, replicates: int, seed: int) -> Iterator[Floats]:
    """How often each speaker is drawn, in each replicate. One seed pairs two systems' replicates."""
    rng = np.random.default_rng(seed)
    for _ in progress(range(replicates), "resampling"):
        yield np.bincount(rng.integers(speakers, size=speakers), minlength=speakers).astype(float)


def interval(replicates: Floats) -> list[float]:
    return np.nanquantile(replicates, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]).tolist()


def paired_test(first: Floats, second: Floats) -> dict[str, Any]:
    """From the two systems' rates on the same replicates."""
    differences = (first - second)[np.isfinite(first - second)]
    rarer = min(np.sum(differences <= 0), np.sum(differences >= 0))
    p_value = min(1.0, float(2 * (rarer + 1) / (len(differences) + 1)))
    return {"p_value": p_value, "significant": p_value < 1 - CONFIDENCE}


def linked_speakers(enrol: Ints, test: Ints, targets: Flags) -> tuple[Ints, Ints]:
    """A speaker for each side of each trial: target trials link one speaker's ids.

    `enrol` and `test` number the ids of both sides together.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = max(enrol.max(), test.max()) + 1
    links = coo_array((np.ones(targets.sum(), bool), (enrol[targets], test[targets])), (size, size))
    speakers = connected_components(links, directed=False)[1]
    return speakers[enrol], speakers[test]


def detection_replicates(
    scores: Floats,
    targets: Flags,
    speakers: tuple[Ints, Ints],
    costs: Costs,
    replicates: int,
    seed: int,
) -> dict[str, Floats]:
    """Each metric on each replicate; NaN where a replicate drew no trial of one class."""
    from scipy.sparse import csr_array

    roc, count = Roc.of(scores, targets), max(speakers[0].max(), speakers[1].max()) + 1
    # Neighbouring scores of one class are always pooled in the hull, so they can share a bin.
    purity = np.sign(roc.targets) - np.sign(roc.nontargets)
    apart = (
        (np.diff(purity) != 0) | (purity[1:] == 0) | np.diff(roc.scores >= costs.bayes_threshold)
    )
    edges = roc.scores[np.concatenate([[True], apart])]
    bins = np.searchsorted(edges, scores, side="right") - 1
    pairs, pair = np.unique(speakers[0].astype(np.int64) * count + speakers[1], return_inverse=True)
    first, second = np.divmod(pairs, count)
    tallies, losses = [], []
    for own, sign in ((targets, -1), (~targets, 1)):
        tallies.append(
            csr_array((np.ones(own.sum()), (bins[own], pair[own])), (len(edges), len(pairs)))
        )
        losses.append(
            np.bincount(pair[own], np.logaddexp(0, sign * scores[own]) / np.log(4), len(pairs))
        )
    found = np.full((replicates, len(METRICS)), np.nan)
    for row, draws in enumerate(speaker_draws(count, replicates, seed)):
        weights = draws[first] * np.where(first == second, 1, draws[second])
        drawn = Roc(edges, tallies[0] @ weights, tallies[1] @ weights)
        if drawn.targets.any() and drawn.nontargets.any():
            cllr = (
                losses[0] @ weights / drawn.targets.sum()
                + losses[1] @ weights / drawn.nontargets.sum()
            )
            found[row] = (
                drawn.eer,
                drawn.min_dcf(costs),
                drawn.actual_dcf(costs),
                cllr,
                drawn.min_cllr,
            )
    return dict(zip(METRICS, found.T, strict=True))


def accuracy_replicates(correct: Flags, speakers: Ints, replicates: int, seed: int) -> Floats:
    right, tried = np.bincount(speakers, correct), np.bincount(speakers)
    return np.array(
        [draws @ right / (draws @ tried) for draws in speaker_draws(len(tried), replicates, seed)]
    )
