"""The bootstrap over speakers: metrics on many resamplings of the speakers, with replacement.

Trials that share a speaker are not independent, so speakers are drawn and their trials follow.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from svtool.arrays import Flags, Floats, Ints
from svtool.compute.progress import progress
from svtool.evaluation.detection import Roc, log_loss
from svtool.evaluation.options import Costs

DETECTION_METRICS = ("eer", "min_dcf", "act_dcf", "cllr", "min_cllr")


class TrialSpeakers(NamedTuple):
    """The number of the speaker on each side of each trial. Both arrays are (trials,)."""

    enrol: Ints
    test: Ints


def speaker_draws(speakers: int, replicates: int, seed: int) -> Iterator[Floats]:
    """For each replicate, how often each speaker is drawn: (speakers,).

    The draws depend on the arguments alone, so one seed pairs two systems' replicates.
    """
    rng = np.random.default_rng(seed)
    for _ in progress(range(replicates), "resampling"):
        drawn = rng.integers(speakers, size=speakers)
        yield np.bincount(drawn, minlength=speakers).astype(float)


def accuracy_replicates(correct: Flags, speakers: Ints, replicates: int, seed: int) -> Floats:
    """The accuracy of identification on each replicate: (replicates,).

    Args:
        correct: (utterances,) whether each utterance's speaker was identified.
        speakers: (utterances,) the number of each one's true speaker.
        replicates: How many resamplings to make.
        seed: Seed of the draws.
    """
    correct_counts = np.bincount(speakers, correct)
    utterance_counts = np.bincount(speakers)
    accuracies = [
        draws @ correct_counts / (draws @ utterance_counts)
        for draws in speaker_draws(len(utterance_counts), replicates, seed)
    ]
    return np.array(accuracies)


def linked_speakers(enrol: Ints, test: Ints, targets: Flags) -> TrialSpeakers:
    """The speakers of a trial list, which names none. Ids that target trials link are one speaker.

    Args:
        enrol: (trials,) the number of each trial's enrolment id.
        test: (trials,) that of its test id. An id has the same number on both sides.
        targets: (trials,) whether each trial is of one speaker.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    id_count = max(enrol.max(), test.max()) + 1
    links = coo_array(
        (np.ones(targets.sum(), bool), (enrol[targets], test[targets])), shape=(id_count, id_count)
    )
    _, speaker_of_id = connected_components(links, directed=False)
    return TrialSpeakers(speaker_of_id[enrol], speaker_of_id[test])


def detection_replicates(
    scores: Floats,
    targets: Flags,
    speakers: TrialSpeakers,
    costs: Costs,
    replicates: int,
    seed: int,
) -> dict[str, Floats]:
    """Each metric of verification on each replicate.

    A trial of one speaker counts as often as that speaker is drawn, and a trial of two counts the
    product of their draws. So the trials of a pair of speakers share a weight. They are tallied
    once, and a replicate's ROC is a weighted sum of the tallies.

    Args:
        scores: (trials,) each trial's score.
        targets: (trials,) whether each trial is of one speaker.
        speakers: The speakers of each trial.
        costs: The operating point of the DCFs.
        replicates: How many resamplings to make.
        seed: Seed of the draws.

    Returns:
        For each of DETECTION_METRICS, (replicates,). NaN where a replicate lacks a class of trials.
    """
    from scipy.sparse import csr_array

    edges = _bin_edges(Roc.of(scores, targets), costs.bayes_threshold)
    bin_of_trial = np.searchsorted(edges, scores, side="right") - 1

    speaker_count = max(speakers.enrol.max(), speakers.test.max()) + 1
    pair_codes = speakers.enrol.astype(np.int64) * speaker_count + speakers.test
    pairs, pair_of_trial = np.unique(pair_codes, return_inverse=True)
    enrol_speakers, test_speakers = np.divmod(pairs, speaker_count)  # (pairs,)

    def tally(chosen: Flags) -> csr_array:
        """(bins, pairs): how many of the chosen trials each pair has in each bin."""
        cells = (bin_of_trial[chosen], pair_of_trial[chosen])
        return csr_array((np.ones(chosen.sum()), cells), shape=(len(edges), len(pairs)))

    def cllr_terms(chosen: Flags, llrs: Floats) -> Floats:
        """(pairs,): each pair's summed loss, in bits and halved. The bins are too wide for it."""
        return np.bincount(pair_of_trial[chosen], log_loss(llrs) / np.log(4), len(pairs))

    target_tally = tally(targets)
    nontarget_tally = tally(~targets)
    target_losses = cllr_terms(targets, scores[targets])
    nontarget_losses = cllr_terms(~targets, -scores[~targets])

    is_one_speaker = enrol_speakers == test_speakers
    metrics = {name: np.full(replicates, np.nan) for name in DETECTION_METRICS}
    for replicate, draws in enumerate(speaker_draws(speaker_count, replicates, seed)):
        weights = draws[enrol_speakers] * np.where(is_one_speaker, 1, draws[test_speakers])
        roc = Roc(edges, target_tally @ weights, nontarget_tally @ weights)
        if not (roc.targets.any() and roc.nontargets.any()):
            continue
        metrics["eer"][replicate] = roc.eer
        metrics["min_dcf"][replicate] = roc.min_dcf(costs)
        metrics["act_dcf"][replicate] = roc.actual_dcf(costs)
        metrics["cllr"][replicate] = (
            target_losses @ weights / roc.targets.sum()
            + nontarget_losses @ weights / roc.nontargets.sum()
        )
        metrics["min_cllr"][replicate] = roc.min_cllr
    return metrics


def _bin_edges(roc: Roc, threshold: float) -> Floats:
    """The lower edges of bins as wide as can be without a change to any replicate's hull.

    The hull always pools neighbouring scores of one class, so those share a bin. No bin spans
    `threshold`, at which the actual DCF is read.
    """
    # 1 where a score has only targets, -1 where it has only non-targets, and 0 where it has both.
    classes = np.sign(roc.targets) - np.sign(roc.nontargets)
    class_changes = np.diff(classes) != 0
    has_both_classes = classes[1:] == 0
    crosses_threshold = np.diff(roc.scores >= threshold)
    starts_bin = np.concatenate([[True], class_changes | has_both_classes | crosses_threshold])
    return roc.scores[starts_bin]
