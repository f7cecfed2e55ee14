"""Known models, and data drawn from them."""

import numpy as np

from svtool.compute.sums import Sums
from svtool.models.gmm import Gmm
from svtool.models.mfa import Mfa
from svtool.models.statistics import Statistics


def gmm(rng, components=5, dimension=4, spread=2.0):
    shape = components, dimension
    return Gmm(
        rng.dirichlet(np.full(components, 20)),
        10 + spread * rng.normal(size=shape),
        rng.uniform(0.5, 2, shape),
    )


def gmm_frames(rng, model, count):
    chosen = rng.choice(len(model.weights), count, p=model.weights)
    return rng.normal(model.means[chosen], np.sqrt(model.variances[chosen])).astype(np.float32)


def mfa(rng, components=3, dimension=5, rank=2, spread=2.0):
    base = gmm(rng, components, dimension, spread)
    return Mfa(
        base.weights,
        base.means,
        rng.normal(size=(components, dimension, rank)),
        base.variances[0] / 2,
    )


def mfa_frames(rng, model, count):
    chosen = rng.choice(len(model.weights), count, p=model.weights)
    latent = rng.normal(size=(count, model.loadings.shape[2], 1))
    return rng.normal(
        model.means[chosen] + (model.loadings[chosen] @ latent)[..., 0], np.sqrt(model.noise)
    ).astype("f4")


def statistics(rng, shifts, variances, frames=30):
    """Of frames drawn about shifted means, (utterances, components, dimension), with known alignment."""
    counts = rng.integers(frames // 2, 2 * frames, shifts.shape[:2]).astype(float)
    n = counts[..., None]
    means = rng.normal(shifts, np.sqrt(variances / n))
    squares = n * means**2 + variances * rng.chisquare(np.broadcast_to(n - 1, shifts.shape))
    return Statistics(
        *(a.astype(np.float32) for a in (counts, n * means, squares)), counts.sum(1) / 100
    )


def speaker_vectors(rng, loadings, residual, counts):
    labels = np.repeat(np.arange(len(counts)), counts)
    voices = rng.normal(size=(len(counts), loadings.shape[1])) @ loadings.T
    return voices[labels] + rng.multivariate_normal(
        np.zeros(len(residual)), residual, len(labels)
    ), labels


def iterate(model, block, iterations, constants=None, **settings):
    """EM on one block: the model, and the objective before each iteration."""
    objectives = []
    for _ in range(iterations):
        model.accumulate(block, sums := Sums())
        sums += constants or Sums()
        objectives.append(model.objective(sums))
        model = model.update(sums, **settings)
    return model, np.array(objectives)


def relative_error(found, truth):
    return np.linalg.norm(found - truth) / np.linalg.norm(truth)
