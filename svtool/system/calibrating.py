"""Calibrating a branch on the scores of speakers whom its models have not heard."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svtool.arrays import Flags, Floats
from svtool.backend.calibration import train_calibration
from svtool.evaluation.detection import Roc
from svtool.evaluation.validation import Validation
from svtool.system.branch import Branch
from svtool.system.conditions import OFFSETS_ONLY, Coverage, MeasuredConditions, side_information
from svtool.system.embeddings import Embeddings
from svtool.system.fitting import Fitted
from svtool.system.held_out_trials import ONE_CHANNEL, KindTrials, TrialKind
from svtool.system.plan import CalibrationSettings


@dataclass(frozen=True)
class ScoredTrials:
    """Held-out trials of one kind, with all that a calibration takes.

    Attributes:
        scores: (trials, scorers).
        side: The side information: (trials, measures).
        tests: The recordings on the questioned side, without their vectors.
        distances: Of each of those from the training population.
    """

    kind: TrialKind
    targets: Flags
    scores: Floats
    side: Floats
    tests: Embeddings
    distances: Floats


def score_held_out(fitted: Fitted, trials: KindTrials) -> ScoredTrials:
    """Scores trials as a system would, with a branch that was trained without their speakers."""
    fusion, gauge = fitted.fusion, fitted.gauge
    sizes = np.array([len(rows) for rows in trials.enrolments])
    known = fitted.embeddings[np.concatenate(trials.enrolments)].pooled(sizes)
    questioned = fitted.embeddings[trials.test_rows]
    enrol = fusion.prepare(known.vectors, enrolling=True)
    test = fusion.prepare(questioned.vectors, enrolling=False)
    test_measures = gauge.measure(fusion, questioned)
    first, second = gauge.measure(fusion, known)[trials.models], test_measures[trials.tests]
    return ScoredTrials(
        trials.kind,
        trials.targets,
        fusion.pairs(enrol, test, trials.models, trials.tests),
        side_information(first, second),
        Embeddings.of(
            questioned.vectors[:, :0].copy(), questioned.speech_seconds, questioned.quality
        ),
        np.exp(test_measures["log_distance"]),
    )


def _trial_weights(scored: Sequence[ScoredTrials], shared_weight: float) -> Floats:
    """Each kind weighs the same, and so do its two classes: no condition may hint at the answer."""
    kinds = list(dict.fromkeys(part.kind for part in scored))
    kind_of = np.concatenate(
        [np.full(len(part.targets), kinds.index(part.kind)) for part in scored]
    )
    targets = np.concatenate([part.targets for part in scored])
    weights = np.zeros(len(targets))
    for index, kind in enumerate(kinds):
        classes = [(kind_of == index) & targets, (kind_of == index) & ~targets]
        if all(members.any() for members in classes):
            for members in classes:
                weights[members] = (shared_weight if kind == ONE_CHANNEL else 1) / members.sum()
    return weights


def calibrated(
    fitted: Fitted, scored: Sequence[ScoredTrials], speakers: int, settings: CalibrationSettings
) -> Branch:
    """The whole branch.

    Args:
        fitted: Trained on everyone.
        scored: The trials of every fold and kind.
        speakers: How many were held out. The fewer, the less the conditions may move a ratio.
    """
    targets = np.concatenate([part.targets for part in scored])
    coverage = Coverage.of(
        Embeddings.join([part.tests for part in scored]),
        np.concatenate([part.distances for part in scored]),
    )
    scores = np.vstack([part.scores for part in scored])
    side = np.vstack([part.side for part in scored])
    calibration = train_calibration(
        scores,
        targets,
        side,
        penalty=settings.penalty / speakers,
        weights=_trial_weights(scored, settings.shared_weight),
        offsets_only=OFFSETS_ONLY,
    )
    validation = Validation.of(calibration.bounded(calibration(scores, side)), targets, speakers)
    conditions = MeasuredConditions(fitted.gauge, coverage)
    return Branch(fitted.fusion, conditions, calibration, validation)


def held_out_roc(branch: Branch, scored: Sequence[ScoredTrials], kind: TrialKind) -> Roc:
    """How the calibrated branch does on the held-out trials of one kind."""
    parts = [part for part in scored if part.kind == kind]
    llrs = [branch.calibration(part.scores, part.side) for part in parts]
    bounded = branch.calibration.bounded(np.concatenate(llrs))
    return Roc.of(bounded, np.concatenate([part.targets for part in parts]))
