"""Known models, and data drawn from them."""

import numpy as np

from svtool.compute.sums import Sums
from svtool.models.gmm import Gmm
from svtool.models.mfa import Mfa
from svtool.models.statistics import Statistics


def gmm(rng, components=5, dimension=4, spread=2.0):
    """A random GMM. `spread` is the deviation of its means."""
    shape = components, dimension
    return Gmm(
        rng.dirichlet(np.full(components, 20)),
        10 + spread * rng.normal(size=shape),
        rng.uniform(0.5, 2, shape),
    )


def gmm_frames(rng, model, count):
    """Frames drawn from a GMM."""
    chosen = rng.choice(len(model.weights), count, p=model.weights)
    return rng.normal(model.means[chosen], np.sqrt(model.variances[chosen])).astype(np.float32)


def mfa(rng, components=3, dimension=5, rank=2, spread=2.0):
    """A random MFA. `spread` is the deviation of its means."""
    base = gmm(rng, components, dimension, spread)
    return Mfa(
        base.weights,
        base.means,
        rng.normal(size=(components, dimension, rank)),
        base.variances[0] / 2,
    )


def mfa_frames(rng, model, count):
    """Frames drawn from an MFA."""
    chosen = rng.choice(len(model.weights), count, p=model.weights)
    latent = rng.normal(size=(count, model.loadings.shape[2], 1))
    means = model.means[chosen] + (model.loadings[chosen] @ latent)[..., 0]
    return rng.normal(means, np.sqrt(model.noise)).astype(np.float32)


def statistics(rng, shifts, variances, frames=30):
    """Statistics of about `frames` frames in each component, drawn with a known alignment.

    `shifts` move each utterance's means: (utterances, components, dimension).
    """
    counts = rng.integers(frames // 2, 2 * frames, shifts.shape[:2]).astype(float)
    n = counts[..., None]
    means = rng.normal(shifts, np.sqrt(variances / n))
    squares = n * means**2 + variances * rng.chisquare(np.broadcast_to(n - 1, shifts.shape))
    return Statistics(
        counts=counts.astype(np.float32),
        centred_sums=(n * means).astype(np.float32),
        centred_squares=squares.astype(np.float32),
        seconds=counts.sum(1) / 100,
    )


def speaker_vectors(rng, loadings, residual, counts):
    """Vectors drawn from a PLDA model, `counts[k]` of them for speaker k, and their labels."""
    labels = np.repeat(np.arange(len(counts)), counts)
    voices = rng.normal(size=(len(counts), loadings.shape[1])) @ loadings.T
    noise = rng.multivariate_normal(np.zeros(len(residual)), residual, len(labels))
    return voices[labels] + noise, labels


def iterate(model, block, iterations, constants=None, **settings):
    """EM on one block: the model, and the objective before each iteration."""
    objectives = []
    for _ in range(iterations):
        sums = Sums()
        model.accumulate(block, sums)
        if constants:
            sums += constants
        objectives.append(model.objective(sums))
        model = model.update(sums, **settings)
    return model, np.array(objectives)


def relative_error(estimate, truth):
    """The norm of the error, as a fraction of the truth's."""
    return np.linalg.norm(estimate - truth) / np.linalg.norm(truth)
