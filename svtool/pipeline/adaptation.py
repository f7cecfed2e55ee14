"""adapt: fitting a system to another population or channel."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from svtool.arrays import Flags, Floats
from svtool.backend.calibration import Calibration, train_calibration
from svtool.backend.options import PldaAdaptationSettings
from svtool.backend.plda_adaptation import adapted_plda
from svtool.backend.scatter import LabelledVectors
from svtool.corpus.data import Utterance
from svtool.corpus.sessions import repeated_speakers
from svtool.errors import SvtoolError
from svtool.evaluation.detection import Roc
from svtool.paths import PathLike
from svtool.system import holdout
from svtool.system.fusion import System

log = logging.getLogger(__name__)

LEAST_SPEAKERS = 6
MOST_FOLDS = 10
PENALTY = 1e-3  # a few speakers may part fully, and the slope must stay finite


def _require_speakers(utterances: Sequence[Utterance], data: PathLike) -> None:
    if (count := len(repeated_speakers(utterances))) < LEAST_SPEAKERS:
        raise SvtoolError(
            f"Recalibration needs at least {LEAST_SPEAKERS} speakers with two or more recordings, "
            f"and {data} has {count}. With --no-labels, the back end is adapted instead."
        )


def _fit(llrs: Floats, targets: Flags) -> Calibration:
    return train_calibration(llrs[:, None], targets, penalty=PENALTY)


def _recalibrated(
    system: System, utterances: Sequence[Utterance], embeddings: Floats, seed: int
) -> tuple[System, dict[str, Any]]:
    """A new scale and offset, kept only if they do better on speakers who were left out."""
    trials = holdout.held_out_trials(utterances)
    targets = trials.targets
    assert targets is not None
    sides = system.enrol(embeddings, np.ones(len(embeddings), int)), system.test(embeddings)
    llrs, speakers = (
        system.pairs(*sides, trials.enrol, trials.test),
        np.array([u.speaker for u in utterances]),
    )
    validated = llrs.copy()
    for held_out in holdout.speaker_folds(
        utterances, min(MOST_FOLDS, len(repeated_speakers(utterances))), seed
    ):
        inside = np.isin(speakers, list(held_out))
        fitted, tested = ~inside[trials.enrol] & ~inside[trials.test], inside[trials.enrol]
        validated[tested] = _fit(llrs[fitted], targets[fitted])(
            llrs[tested, None], np.empty((tested.sum(), 0))
        )
    before, after, final = Roc.of(llrs, targets), Roc.of(validated, targets), _fit(llrs, targets)
    if helps := bool(after.cllr < before.cllr and final.weights[0, 1] > 0):
        system = replace(system, calibration=system.calibration.then(final))
    else:
        log.warning(
            "Recalibration does no better on left-out speakers, so the calibration is unchanged."
        )
    counts = {"targets": int(targets.sum()), "nontargets": int((~targets).sum())}
    return system, {
        "recalibrated": helps,
        "eer": before.eer,
        "cllr_before": before.cllr,
        "cllr_validated": after.cllr,
        **counts,
    }


def _with_adapted_backends(
    system: System, embeddings: Floats, options: PldaAdaptationSettings
) -> System:
    members = []
    for member, vectors in zip(system.members, system.split(embeddings), strict=True):
        data = LabelledVectors.of(vectors, np.zeros(len(vectors)))
        members.append(
            replace(
                member,
                backends=tuple(adapted_plda(plda, data, options) for plda in member.backends),
            )
        )
    log.warning(
        "Without labels the calibration cannot be checked. Validate it before reporting ratios."
    )
    return replace(system, members=tuple(members))
