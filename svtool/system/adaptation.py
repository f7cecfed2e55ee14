"""Fitting a trained system to another population or channel."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from svtool.arrays import Flags, Floats, Strings
from svtool.backend.calibration import Calibration, train_calibration
from svtool.backend.options import PldaAdaptationSettings
from svtool.backend.plda import Plda
from svtool.backend.plda_adaptation import LEAST_VECTORS, adapted_plda
from svtool.backend.scatter import LabelledVectors
from svtool.corpus.data import Utterance
from svtool.corpus.sessions import repeated_speakers
from svtool.corpus.trials import Trials
from svtool.errors import SvtoolError
from svtool.evaluation.detection import Roc
from svtool.paths import PathLike
from svtool.system import holdout
from svtool.system.branch import Branch
from svtool.system.embeddings import Embeddings
from svtool.system.model import WIDE, System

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


def _cross_validated(
    llrs: Floats, trials: Trials, speakers: Strings, folds: Sequence[set[str]]
) -> Floats:
    """Each trial's ratio under a scale and offset that were fitted without its enrolled speaker."""
    assert trials.targets is not None
    validated = llrs.copy()
    for fold in folds:
        held_out = np.isin(speakers, list(fold))
        training = ~held_out[trials.enrol] & ~held_out[trials.test]
        testing = held_out[trials.enrol]
        calibration = _scale_and_offset(llrs[training], trials.targets[training])
        fitted = calibration(llrs[testing, None], np.empty((testing.sum(), 0)))
        validated[testing] = calibration.bounded(fitted)
    return validated


def _recalibrated_branch(
    branch: Branch, llrs: Floats, trials: Trials, utterances: Sequence[Utterance], seed: int
) -> tuple[Branch | None, Floats]:
    """The branch with a new scale and offset, or None if they do not help; and the validated ratios.

    Args:
        llrs: The branch's ratios of the trials, before they are bounded.
    """
    targets = trials.targets
    assert targets is not None
    before = branch.calibration.bounded(llrs)
    speakers = np.array([utterance.speaker for utterance in utterances])
    with_targets = set(speakers[trials.enrol[targets]])
    if len(with_targets) < LEAST_SPEAKERS or targets.all():
        return None, before
    tested = [utterance for utterance in utterances if utterance.speaker in with_targets]
    folds = holdout.speaker_folds(tested, min(MOST_FOLDS, len(with_targets)), seed)
    validated = _cross_validated(llrs, trials, speakers, folds)
    calibration = _scale_and_offset(llrs, targets)
    _, scale = calibration.weights[0]
    if scale <= 0 or Roc.of(validated, targets).cllr >= Roc.of(before, targets).cllr:
        return None, before
    return replace(branch, calibration=branch.calibration.then(calibration)), validated


def recalibrated(
    system: System, utterances: Sequence[Utterance], embeddings: Embeddings, seed: int
) -> tuple[System, dict[str, Any]]:
    """Gives each branch a new scale and offset, if they do better on speakers who were left out.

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
    llrs, unbounded = system.ratios(enrol, test, trials.enrol, trials.test)
    validated = llrs.copy()
    improved = {}
    for band, chosen in system.routes(enrol, test, trials.enrol, trials.test):
        branch, validated[chosen] = _recalibrated_branch(
            system.branches[band], unbounded[chosen], trials[chosen], utterances, seed
        )
        if branch:
            improved[band] = branch
    if not improved:
        log.warning(
            "Recalibration does no better on left-out speakers, so the calibration is unchanged."
        )
    return system.with_branches(improved), {
        "recalibrated": bool(improved),
        "adapted_branches": list(improved),
        "eer": Roc.of(unbounded, targets).eer,
        "cllr_before": Roc.of(llrs, targets).cllr,
        "cllr_validated": Roc.of(validated, targets).cllr,
        "targets": int(targets.sum()),
        "nontargets": int((~targets).sum()),
    }


def _with_adapted_scorers(
    branch: Branch, vectors: Floats, settings: PldaAdaptationSettings
) -> Branch:
    fusion = branch.fusion
    if not any(isinstance(scorer, Plda) for scorer in fusion.scorers):
        raise SvtoolError("Only Gaussian PLDA adapts without labels, and this system has none.")
    members = []
    for member, member_vectors in zip(fusion.members, fusion.member_vectors(vectors), strict=True):
        data = LabelledVectors.of(member_vectors, np.zeros(len(vectors)))
        scorers = tuple(
            adapted_plda(scorer, data, settings) if isinstance(scorer, Plda) else scorer
            for scorer in member.scorers
        )
        members.append(replace(member, scorers=scorers))
    return replace(branch, fusion=replace(fusion, members=tuple(members)))


def adapted_without_labels(
    system: System, embeddings: Embeddings, settings: PldaAdaptationSettings
) -> tuple[System, dict[str, Any]]:
    """Adapts each branch's Gaussian PLDA models to those of the recordings that are in its band."""
    is_narrow = system.is_narrow(embeddings) | (system.wide is None)
    adapted = {}
    for band, branch in system.branches.items():
        rows = np.flatnonzero(~is_narrow if band == WIDE else is_narrow)
        if len(rows) >= LEAST_VECTORS:
            vectors = system.part_for(band, embeddings[rows]).vectors
            adapted[band] = _with_adapted_scorers(branch, vectors, settings)
    if not adapted:
        raise SvtoolError(
            f"Adaptation needs at least {LEAST_VECTORS} recordings of one band, and there are "
            f"{(~is_narrow).sum()} wide and {is_narrow.sum()} narrow."
        )
    log.warning(
        "Without labels the calibration cannot be checked. Validate it before reporting ratios."
    )
    return system.with_branches(adapted), {"recalibrated": False, "adapted_branches": list(adapted)}
