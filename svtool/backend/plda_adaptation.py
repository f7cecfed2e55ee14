"""Adapting Gaussian PLDA to unlabelled vectors from another domain.

The method is that of Kaldi's `PldaUnsupervisedAdaptor` (Povey, ivector/plda.h): where the new
vectors vary more than the model expects, the excess is shared between its two covariances. Two
changes make it safe on a few recordings: the mean moves only part of the way, and only an excess
that chance could not give is counted.
"""

import math
from dataclasses import replace

import numpy as np

from svtool.arrays import Floats
from svtool.backend.options import PldaAdaptationSettings
from svtool.backend.plda import Plda
from svtool.backend.scatter import LabelledVectors, Scatter
from svtool.backend.transforms import Centre, diagonalise, transformed
from svtool.errors import SvtoolError

LEAST_VECTORS = 10
PAIRED_VECTORS = 1500  # about so many are scored against one another, to count the speakers
PRIOR_VECTORS = 20  # the old mean counts as so many of the new vectors


def _with_moved_mean(plda: Plda, data: LabelledVectors) -> Plda:
    """The model with its mean, and any centring that comes first, moved towards the data's."""
    new_share = len(data) / (len(data) + PRIOR_VECTORS)
    chain = plda.transforms
    if chain and isinstance(chain[0], Centre):
        old_centre = chain[0].mean
        chain = (Centre(old_centre + new_share * (data.mean - old_centre)), *chain[1:])
    shift = transformed(data, chain).mean - plda.mean
    return replace(plda, transforms=chain, mean=plda.mean + new_share * shift)


def _estimate_speaker_count(plda: Plda, data: LabelledVectors) -> float:
    """About how many speakers the data have: 1 / the share of pairs that are surely of one."""
    step = math.ceil(len(data) / PAIRED_VECTORS)
    sample = np.vstack([block[::step] for block in data.read()])
    plda = replace(plda, shared_residual=None)  # the threshold is for independent recordings
    models = plda.enrol(sample, np.ones(len(sample), int))
    scores = plda.matrix(models, plda.test(sample))
    # Above this ratio, a pair is probably of one speaker even at prior odds of 1 to len(sample).
    target_share = float(np.mean(scores > np.log(len(sample))))
    return 1 / max(target_share, 1 / len(data))


def _excess_loadings(plda: Plda, data: LabelledVectors) -> Floats:
    """E, where E Eᵀ is the covariance that the data have beyond the model's.

    Returns:
        E on the model's axes: (size, directions).
    """
    total_deviations = np.sqrt(1 + plda.speaker_variances)

    def whiten(vectors: Floats) -> Floats:
        """Coordinates in which the model's total covariance is the identity."""
        on_axes, _ = plda.coordinates(vectors)
        return on_axes / total_deviations

    scatter = Scatter.of(data.mapped(whiten))
    variances, directions = np.linalg.eigh(scatter.total / len(data))
    # A few speakers give large eigenvalues by chance, up to the Marchenko-Pastur edge. Those
    # directions are their voices, and treating them as noise would erase what tells them apart.
    speaker_count = _estimate_speaker_count(plda, data)
    chance_edge = (1 + np.sqrt(len(total_deviations) / speaker_count)) ** 2
    excess_variances = np.maximum(variances - chance_edge, 0)
    return total_deviations[:, None] * scatter.lift(directions) * np.sqrt(excess_variances)


def adapted_plda(plda: Plda, data: LabelledVectors, options: PldaAdaptationSettings) -> Plda:
    """Moves a model's mean, and widens its covariances where the data vary more than it expects.

    Args:
        plda: The model of the old domain.
        data: Vectors of the new domain, before the model's transforms. Their labels are not used.
        options: The share of the excess variance that each covariance gets.
    """
    if len(data) < LEAST_VECTORS:
        raise SvtoolError(
            f"Adaptation needs at least {LEAST_VECTORS} recordings, and there are {len(data)}."
        )
    moved = _with_moved_mean(plda, data)
    excess = _excess_loadings(moved, data)
    between = np.diag(plda.speaker_variances) + options.between_share * excess @ excess.T
    within = np.eye(len(excess)) + options.within_share * excess @ excess.T
    new_axes, speaker_variances = diagonalise(between, within)
    return replace(moved, axes=plda.axes @ new_axes, speaker_variances=speaker_variances.copy())
