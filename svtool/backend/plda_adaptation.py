"""MapSettings Gaussian PLDA to unlabelled vectors from another domain."""

from dataclasses import replace

import numpy as np

from svtool.backend.options import PldaAdaptationSettings
from svtool.backend.plda import Plda
from svtool.backend.scatter import LabelledVectors, Scatter
from svtool.backend.transforms import Centre, apply_chain, diagonalise
from svtool.errors import SvtoolError

LEAST_VECTORS = 10
PAIRED_VECTORS = 1500
PRIOR_VECTORS = 20  # the old mean counts as so many of the new vectors


def _speakers(plda: Plda, data: LabelledVectors) -> float:
    """About how many speakers the data have, from the share of pairs that are surely of one."""
    step = -(-len(data.labels) // PAIRED_VECTORS)
    sample = np.vstack([block[::step] for block in data.read()])
    scores = plda.matrix(plda.enrol(sample, np.ones(len(sample), int)), plda.test(sample))
    return 1 / max(float(np.mean(scores > np.log(len(sample)))), 1 / len(data.labels))


def adapted_plda(plda: Plda, data: LabelledVectors, options: PldaAdaptationSettings) -> Plda:
    """Moves the mean, and widens both covariances where the data vary more than the model expects."""
    count, chain = len(data.labels), plda.transforms
    if count < LEAST_VECTORS:
        raise SvtoolError(
            f"Adaptation needs at least {LEAST_VECTORS} recordings, and there are {count}."
        )
    trust = count / (count + PRIOR_VECTORS)
    if chain and isinstance(chain[0], Centre):
        chain = (Centre(chain[0].mean + trust * (data.mean - chain[0].mean)), *chain[1:])
    shift = data.mapped(lambda vectors: apply_chain(chain, vectors)).mean - plda.mean
    moved = replace(plda, transforms=chain, mean=plda.mean + trust * shift)

    # On these axes the model's total covariance is the identity.
    spread = np.sqrt(1 + plda.speaker_variances)
    scatter = Scatter.of(data.mapped(lambda vectors: moved.coordinates(vectors)[0] / spread))
    variances, directions = np.linalg.eigh(scatter.total / count)
    # A few speakers give large eigenvalues by chance, up to the Marchenko-Pastur edge. Those
    # directions are their voices, and treating them as noise would erase what tells them apart.
    excess = np.maximum(variances - (1 + np.sqrt(len(spread) / _speakers(moved, data))) ** 2, 0)
    extra = spread[:, None] * scatter.lift(directions) * np.sqrt(excess)
    between = np.diag(plda.speaker_variances) + options.between_share * extra @ extra.T
    axes, speakers = diagonalise(
        between, np.eye(len(spread)) + options.within_share * extra @ extra.T
    )
    return replace(moved, axes=plda.axes @ axes, speaker_variances=speakers.copy())
