"""Fitting a trained system's back ends to another population or channel, without labels."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from svtool.arrays import Floats
from svtool.backend.options import PldaAdaptationSettings
from svtool.backend.plda import Plda
from svtool.backend.plda_adaptation import LEAST_VECTORS, adapted_plda
from svtool.backend.scatter import LabelledVectors
from svtool.errors import SvtoolError
from svtool.system.branch import Branch
from svtool.system.embeddings import Embeddings
from svtool.system.model import System
from svtool.system.options import WIDE

log = logging.getLogger(__name__)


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
    return replace(branch, fusion=replace(fusion, members=tuple(members)), validation=None)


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
    cases = [
        replace(case, validation=None)
        for case in system.cases
        if system.band_of(any(case.bands)) in adapted
    ]
    changes = {"recalibrated": False, "adapted_branches": list(adapted)}
    return system.with_branches(adapted).with_cases(cases), changes
