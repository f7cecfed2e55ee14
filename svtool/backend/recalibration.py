"""A new scale and offset for ratios, from the trials of a few speakers.

Their many trials are far from independent, so the caution follows the number of speakers.
"""

from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np

from svtool.arrays import Flags, Floats, Ints
from svtool.backend.calibration import Calibration, train_calibration
from svtool.compute.threads import thread_each

# The weight, in speakers, of made-up trials that say nothing (Morrison and Poh, "Avoiding
# overstating the strength of forensic evidence", 2018).
DOUBTING_SPEAKERS = 0.1
MOST_FOLDS = 10


def recalibration(llrs: Floats, targets: Flags, speakers: int) -> Calibration:
    """Its ratios are shrunk towards 1, and go no further than there are pairs of speakers."""
    class_shares = np.where(targets, 1 / targets.sum(), 1 / (~targets).sum())
    doubt = class_shares * DOUBTING_SPEAKERS / speakers / 2
    # Each trial is there again in both classes, with a small weight.
    calibration = train_calibration(
        np.tile(llrs, 2)[:, None],
        np.append(targets, ~targets),
        weights=np.append(class_shares + doubt, doubt),
    )
    bound = np.log(speakers * (speakers - 1) / 2)
    return replace(calibration, llr_range=calibration.llr_range.clip(-bound, bound))


def cross_validated(
    llrs: Floats, targets: Flags, enrol_speakers: Ints, test_speakers: Ints, seed: int
) -> Floats:
    """Each trial's bounded ratio, under a `recalibration` that had neither of its speakers.

    Args:
        enrol_speakers: The number, from 0, of the speaker on one side of each trial.
        test_speakers: Of the speaker on the other.
    """
    speakers = max(enrol_speakers.max(), test_speakers.max()) + 1
    # Those who have targets are dealt first, so that every fit has some.
    order = np.random.default_rng(seed).permutation(speakers)
    order = order[np.argsort(~np.isin(order, enrol_speakers[targets]), kind="stable")]
    fold_of = np.empty(speakers, int)
    fold_of[order] = np.arange(speakers) % MOST_FOLDS
    lower, higher = np.sort([fold_of[enrol_speakers], fold_of[test_speakers]], axis=0)

    validated = np.zeros(len(llrs))

    def validate(folds: tuple[int, int]) -> None:
        testing = (lower == folds[0]) & (higher == folds[1])
        training = ~np.isin(lower, folds) & ~np.isin(higher, folds)
        if testing.any() and 0 < targets[training].sum() < training.sum():
            count = len(np.unique(enrol_speakers[training & targets]))
            calibration = recalibration(llrs[training], targets[training], max(count, 2))
            validated[testing] = calibration.bounded(calibration.of_ratios(llrs[testing]))

    thread_each(validate, combinations_with_replacement(range(MOST_FOLDS), 2))
    return validated
