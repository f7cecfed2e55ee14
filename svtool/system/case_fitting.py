"""Calibrating a trained system on labelled recordings in the conditions of a case."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svtool.arrays import Floats, Ints
from svtool.backend.recalibration import cross_validated, recalibration
from svtool.corpus.data import Utterance
from svtool.corpus.trials import Trials
from svtool.errors import SvtoolError
from svtool.evaluation.bootstrap import TrialSpeakers, detection_replicates
from svtool.evaluation.detection import Roc
from svtool.evaluation.options import DetectionOptions
from svtool.evaluation.validation import Validation
from svtool.system.cases import Case, Profile
from svtool.system.embeddings import Embeddings
from svtool.system.model import System

log = logging.getLogger(__name__)

LEAST_SPEAKERS = 6
RESAMPLINGS = 1000


@dataclass(frozen=True)
class _CaseTrials:
    """Labelled trials with the ratios that a system's branches give them, each (trials,).

    Attributes:
        first: The row of the recording on one side, which is the wide-band one if only one is.
        second: Of that on the other.
        llrs: Unbounded.
    """

    first: Ints
    second: Ints
    targets: np.ndarray
    llrs: Floats

    def __getitem__(self, chosen: np.ndarray) -> "_CaseTrials":
        return _CaseTrials(
            self.first[chosen], self.second[chosen], self.targets[chosen], self.llrs[chosen]
        )

    def speakers(self, labels: Ints) -> TrialSpeakers:
        """Numbered from 0, given the speaker's number of each row."""
        _, numbers = np.unique([labels[self.first], labels[self.second]], return_inverse=True)
        return TrialSpeakers(*numbers.reshape(2, -1))


def _validation(llrs: Floats, trials: _CaseTrials, labels: Ints, seed: int) -> Validation:
    targets, speakers = trials.targets, trials.speakers(labels)
    costs = DetectionOptions()
    cllrs = detection_replicates(llrs, targets, speakers, costs, RESAMPLINGS, seed)["cllr"]
    validation = Validation.of(llrs, targets, len(set(speakers.enrol[targets])))
    return replace(validation, cllr_interval=np.nanquantile(cllrs, [0.025, 0.975]))


def _fitted_case(
    system: System,
    trials: _CaseTrials,
    embeddings: Embeddings,
    labels: Ints,
    is_across: bool,
    seed: int,
) -> tuple[Case, Floats] | None:
    """A case for trials of one pair of bands, and their cross-validated ratios; if there is one."""
    speaker_count = len(set(labels[trials.first[trials.targets]]))
    if speaker_count < LEAST_SPEAKERS or trials.targets.all():
        return None
    calibration = recalibration(trials.llrs, trials.targets, speaker_count)
    _, scale = calibration.weights[0]
    if scale <= 0:
        return None
    validated = cross_validated(trials.llrs, trials.targets, *trials.speakers(labels), seed)
    # No ratio is reported that lies off the validation's Tippett plot.
    reached = calibration.llr_range.clip(min(validated.min(), 0), max(validated.max(), 0))
    calibration = replace(calibration, llr_range=reached)

    is_narrow = system.is_narrow(embeddings)
    sides = [np.unique(trials.first), np.unique(trials.second)]
    bands = [bool(is_narrow[rows[0]]) for rows in sides]
    if bands[0] == bands[1] and not is_across:
        sides = [np.union1d(*sides)] * 2
    directions = system.directions(system.band_of(any(bands)), embeddings)
    first, second = (
        Profile.of(narrow, embeddings[rows], directions[rows], labels[rows])
        for narrow, rows in zip(bands, sides, strict=True)
    )
    return Case(
        (first, second), calibration, _validation(validated, trials, labels, seed)
    ), validated


def recalibrated(
    system: System,
    utterances: Sequence[Utterance],
    embeddings: Embeddings,
    trials: Trials,
    is_across: bool,
    seed: int,
) -> tuple[System, dict[str, Any]]:
    """Gives the system a `Case` for each pair of bands that has enough speakers in these trials.

    Args:
        utterances: With their speakers.
        embeddings: Of the same utterances.
        trials: Among them, with labels.
        is_across: Whether each trial is of a known recording and a questioned one. If not, a case is
            kept only where it does better on speakers who were left out.

    Returns:
        The system, and what was measured.
    """
    assert trials.targets is not None
    _, labels = np.unique([each.speaker for each in utterances], return_inverse=True)
    enrol, test = system.enrol(embeddings, np.ones(len(embeddings), int)), system.test(embeddings)
    before, _ = system.ratios(enrol, test, trials.enrol, trials.test)
    _, general = replace(system, cases=()).ratios(enrol, test, trials.enrol, trials.test)
    is_narrow = system.is_narrow(embeddings).astype(int)
    swapped = is_narrow[trials.enrol] > is_narrow[trials.test]
    first, second = np.where(swapped, [trials.test, trials.enrol], [trials.enrol, trials.test])
    scored = _CaseTrials(first, second, trials.targets, general)

    validated, cases = before.copy(), []
    narrow_sides = is_narrow[first] + is_narrow[second]
    for count in np.unique(narrow_sides):
        chosen = narrow_sides == count
        fitted = _fitted_case(system, scored[chosen], embeddings, labels, is_across, seed)
        if not fitted:
            continue
        case, llrs = fitted
        targets = trials.targets[chosen]
        if is_across or Roc.of(llrs, targets).cllr < Roc.of(before[chosen], targets).cllr:
            cases.append(case)
            validated[chosen] = llrs
    if is_across and not cases:
        raise SvtoolError(
            f"No pair of bands has {LEAST_SPEAKERS} speakers whom the system tells apart across the "
            "two sets.\nCheck that a speaker has one name in both, and that each set is of one band."
        )
    if not cases:
        log.warning(
            "Recalibration does no better on left-out speakers, so the calibration is unchanged."
        )

    whole = _validation(validated, scored, labels, seed)
    assert whole.cllr_interval is not None
    return system.with_cases(cases), {
        "recalibrated": bool(cases),
        "adapted_branches": list(dict.fromkeys(system.band_of(any(case.bands)) for case in cases)),
        "adapted_trials": [case.name for case in cases],
        "eer": Roc.of(general, trials.targets).eer,
        "cllr_before": Roc.of(before, trials.targets).cllr,
        "cllr_validated": whole.cllr,
        "cllr_interval": whole.cllr_interval.tolist(),
        "min_cllr": whole.min_cllr,
        "speakers": whole.speakers,
        "targets": whole.targets,
        "nontargets": whole.nontargets,
    }
