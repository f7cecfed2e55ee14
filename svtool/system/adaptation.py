"""Fitting a trained system to another population or channel."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from svtool.arrays import Flags, Floats
from svtool.backend.calibration import Calibration, train_calibration
from svtool.backend.options import PldaAdaptationSettings
from svtool.backend.plda import Plda
from svtool.backend.plda_adaptation import adapted_plda
from svtool.backend.scatter import LabelledVectors
from svtool.corpus.data import Utterance
from svtool.corpus.sessions import repeated_speakers
from svtool.errors import SvtoolError
from svtool.evaluation.detection import Roc
from svtool.paths import PathLike
from svtool.system import holdout
from svtool.system.embeddings import Embeddings
from svtool.system.model import System

log = logging.getLogger(__name__)

LEAST_SPEAKERS = 6
MOST_FOLDS = 10
PENALTY = 1e-3  # a few speakers may part fully, and the slope must stay finite


def require_speakers(utterances: Sequence[Utterance], data: PathLike) -> None:
    """Refuses data with too few speakers to recalibrate on."""
    count = len(repeated_speakers(utterances))
    if count < LEAST_SPEAKERS:
        raise SvtoolError(
            f"Recalibration needs at least {LEAST_SPEAKERS} speakers with two or more recordings, "
            f"and {data} has {count}. With --no-labels, the back end is adapted instead."
        )


def _scale_and_offset(llrs: Floats, targets: Flags) -> Calibration:
    return train_calibration(llrs[:, None], targets, penalty=PENALTY)


def recalibrated(
    system: System, utterances: Sequence[Utterance], embeddings: Embeddings, seed: int
) -> tuple[System, dict[str, Any]]:
    """Fits a new scale and offset, and keeps them if they do better on speakers who were left out.

    Args:
        utterances: With their speakers and sessions.
        embeddings: Of the same utterances.
        seed: Of the folds.

    Returns:
        The system, and what was measured.
    """
    trials = holdout.held_out_trials(utterances)
    targets = trials.targets
    assert targets is not None
    enrol, test = system.enrol(embeddings, np.ones(len(embeddings), int)), system.test(embeddings)
    llrs = system.pairs(enrol, test, trials.enrol, trials.test)

    speakers = np.array([utterance.speaker for utterance in utterances])
    folds = min(MOST_FOLDS, len(repeated_speakers(utterances)))
    validated = llrs.copy()
    for fold in holdout.speaker_folds(utterances, folds, seed):
        held_out = np.isin(speakers, list(fold))
        training = ~held_out[trials.enrol] & ~held_out[trials.test]
        testing = held_out[trials.enrol]
        calibration = _scale_and_offset(llrs[training], targets[training])
        validated[testing] = calibration(llrs[testing, None], np.empty((testing.sum(), 0)))

    before, after = Roc.of(llrs, targets), Roc.of(validated, targets)
    calibration = _scale_and_offset(llrs, targets)
    _, scale = calibration.weights[0]
    helps = bool(after.cllr < before.cllr and scale > 0)
    if helps:
        system = replace(system, calibration=system.calibration.then(calibration))
    else:
        log.warning(
            "Recalibration does no better on left-out speakers, so the calibration is unchanged."
        )
    return system, {
        "recalibrated": helps,
        "eer": before.eer,
        "cllr_before": before.cllr,
        "cllr_validated": after.cllr,
        "targets": int(targets.sum()),
        "nontargets": int((~targets).sum()),
    }


def with_adapted_scorers(
    system: System, embeddings: Embeddings, settings: PldaAdaptationSettings
) -> System:
    """The system with each Gaussian PLDA adapted to these unlabelled recordings."""
    if not any(isinstance(scorer, Plda) for scorer in system.scorers):
        raise SvtoolError("Only Gaussian PLDA adapts without labels, and this system has none.")
    members = []
    for member, vectors in zip(system.members, system.member_vectors(embeddings), strict=True):
        data = LabelledVectors.of(vectors, np.zeros(len(vectors)))
        scorers = tuple(
            adapted_plda(scorer, data, settings) if isinstance(scorer, Plda) else scorer
            for scorer in member.scorers
        )
        members.append(replace(member, scorers=scorers))
    log.warning(
        "Without labels the calibration cannot be checked. Validate it before reporting ratios."
    )
    return replace(system, members=tuple(members))
