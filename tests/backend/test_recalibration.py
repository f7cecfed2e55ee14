import numpy as np
import pytest
from numpy.testing import assert_array_equal

from svtool.backend.recalibration import cross_validated, recalibration


def trials(speakers, separation):
    """Ten of each pair of speakers, with well calibrated ratios."""
    enrol, test = np.indices((speakers, speakers)).reshape(2, -1).repeat(10, axis=1)
    targets = enrol == test
    noise = np.random.default_rng(0).normal(size=len(targets))
    return np.where(targets, 1, -1) * separation**2 / 2 + separation * noise, targets, enrol, test


def test_many_speakers_undo_a_scale_and_an_offset():
    llrs, targets, _, _ = trials(150, 2)
    offset, scale = recalibration(3 * llrs + 6, targets, 150).weights[0]
    assert (offset, scale) == pytest.approx((-2, 1 / 3), rel=0.1)


def test_the_same_trials_give_weaker_ratios_if_they_are_of_fewer_speakers():
    llrs, targets, _, _ = trials(30, 5)
    few, many = (recalibration(llrs, targets, speakers) for speakers in (6, 60))
    assert few.weights[0, 1] < 0.9 * many.weights[0, 1]
    assert (
        np.exp(few.llr_range[0]) == pytest.approx(1 / 15) and many.llr_range[0] < few.llr_range[0]
    )


def test_a_trials_calibration_owes_nothing_to_the_other_trials_of_its_speakers():
    llrs, targets, enrol, test = trials(12, 2)
    checked = (enrol == 3) & (test == 7)
    related = (np.isin(enrol, (3, 7)) | np.isin(test, (3, 7))) & ~checked
    before = cross_validated(llrs, targets, enrol, test, seed=0)
    after = cross_validated(np.where(related, -llrs, llrs), targets, enrol, test, seed=0)
    assert_array_equal(after[checked], before[checked])
    unrelated = (enrol == 0) & (test == 1)
    assert (after[unrelated] != before[unrelated]).any()
