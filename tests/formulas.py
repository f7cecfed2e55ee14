"""The papers' formulas as plain loops, in float64. Equations are Jiang and Leung's."""

import numpy as np
from scipy.linalg import block_diag
from scipy.special import logsumexp
from scipy.stats import multivariate_normal


def posteriors(weights, means, covariances, frames):
    """A mixture's posteriors (eqs. 1 and 52) and log-likelihood. A covariance may be a diagonal."""
    joint = np.array(
        [
            np.log(weight) + multivariate_normal(mean, covariance).logpdf(frames)
            for weight, mean, covariance in zip(weights, means, covariances, strict=True)
        ]
    ).T
    total = logsumexp(joint, axis=1, keepdims=True)
    return np.exp(joint - total), total.sum()


def gmm_posteriors(gmm, frames):
    """A GMM's posteriors (eq. 1) and log-likelihood."""
    return posteriors(gmm.weights, gmm.means, gmm.variances, frames)


def mfa_posteriors(mfa, frames):
    """An MFA's posteriors (eq. 52) and log-likelihood."""
    covariances = [w @ w.T + np.diag(mfa.noise) for w in mfa.loadings]
    return posteriors(mfa.weights, mfa.means, covariances, frames)


def baum_welch(gmm, frames):
    """The statistics N, F and the diagonal of S (eqs. 21-23)."""
    eta, _ = gmm_posteriors(gmm, frames)
    n = np.zeros(len(gmm.weights))
    f = np.zeros(gmm.means.shape)
    s = np.zeros(gmm.means.shape)
    for t, x in enumerate(frames):
        for m, mean in enumerate(gmm.means):
            n[m] += eta[t, m]
            f[m] += eta[t, m] * (x - mean)
            s[m] += eta[t, m] * (x - mean) ** 2
    return n, f, s


def map_adapted(gmm, frames, relevance, eta=None):
    """Adapted weights, means and deviations (eqs. 2-8). `relevance` may be shaped like the means."""
    if eta is None:
        eta, _ = gmm_posteriors(gmm, frames)
    relevance = np.broadcast_to(relevance, gmm.means.shape)
    weights, means, deviations = [], [], []
    for m in range(len(gmm.weights)):
        n = eta[:, m].sum()
        first = sum(e * x for e, x in zip(eta[:, m], frames, strict=True)) / n if n else 0
        second = sum(e * x**2 for e, x in zip(eta[:, m], frames, strict=True)) / n if n else 0
        alpha = n / (n + relevance[m])
        alpha_weight = n / (n + relevance[m].mean())
        weights.append(alpha_weight * n / len(frames) + (1 - alpha_weight) * gmm.weights[m])
        means.append(alpha * first + (1 - alpha) * gmm.means[m])
        variance = (
            alpha * second + (1 - alpha) * (gmm.variances[m] + gmm.means[m] ** 2) - means[m] ** 2
        )
        deviations.append(np.sqrt(np.maximum(variance, 1e-3 * gmm.variances[m])))
    return np.array(weights) / sum(weights), np.array(means), np.array(deviations)


def factor_posterior(loadings, variances, n, f):
    """The posterior mean and covariance of an utterance's factor (eqs. 24-28)."""
    v = loadings.reshape(-1, loadings.shape[2]).astype(float)
    counts = block_diag(*[count * np.eye(loadings.shape[1]) for count in n])
    precision = np.diag(1 / variances.ravel())
    covariance = np.linalg.inv(np.eye(v.shape[1]) + v.T @ precision @ counts @ v)
    return covariance @ v.T @ precision @ f.ravel(), covariance


def tvm_iteration(loadings, variances, statistics):
    """V and Ψ after one iteration (eqs. 29 and 30), and the factors' mean second moment.

    `statistics` holds each utterance's (n, f, s).
    """
    components, _, rank = loadings.shape
    weighted_moments = np.zeros((components, rank, rank))
    cross = np.zeros(loadings.shape)
    moments = []
    for n, f, _ in statistics:
        mean, covariance = factor_posterior(loadings, variances, n, f)
        moments.append(covariance + np.outer(mean, mean))
        for m in range(components):
            weighted_moments[m] += n[m] * moments[-1]
            cross[m] += np.outer(f[m], mean)

    new_loadings = np.zeros(loadings.shape)
    new_variances = np.zeros(variances.shape)
    for m in range(components):
        new_loadings[m] = cross[m] @ np.linalg.inv(weighted_moments[m])
        residual = sum(s[m] for _, _, s in statistics) - np.diag(new_loadings[m] @ cross[m].T)
        new_variances[m] = residual / sum(n[m] for n, _, _ in statistics)
    return new_loadings, new_variances, np.mean(moments, axis=0)


def mfa_latent(mfa, m, x):
    """The posterior mean and covariance of a frame's factor in component m (eqs. 50 and 51)."""
    w = mfa.loadings[m]
    precision = np.diag(1 / mfa.noise)
    covariance = np.linalg.inv(np.eye(w.shape[1]) + w.T @ precision @ w)
    return covariance @ w.T @ precision @ (x - mfa.means[m]), covariance


def mfa_iteration(mfa, frames):
    """The weights, means, loadings and noise after one iteration (eqs. 53-56)."""
    eta, _ = mfa_posteriors(mfa, frames)
    augmented = []  # [W, u] of each component
    noise = 0
    for m in range(len(mfa.weights)):
        cross = 0
        moments = 0
        latents = []
        for t, x in enumerate(frames):
            mean, covariance = mfa_latent(mfa, m, x)
            latents.append(np.append(mean, 1))
            cross += eta[t, m] * np.outer(x, latents[t])
            moments += eta[t, m] * (block_diag(covariance, 0) + np.outer(latents[t], latents[t]))
        augmented.append(cross @ np.linalg.inv(moments))
        for t, x in enumerate(frames):
            noise += eta[t, m] * (x - augmented[m] @ latents[t]) * x / len(frames)
    means = np.array(augmented)[:, :, -1]
    loadings = np.array(augmented)[:, :, :-1]
    return eta.mean(axis=0), means, loadings, noise


def mfalv(mfa, frames, offset=0.01):
    """The MFA latent vector (eq. 57), with an offset that keeps an unvisited component finite."""
    eta, _ = mfa_posteriors(mfa, frames)
    return np.array(
        [
            sum(eta[t, m] * mfa_latent(mfa, m, x)[0] for t, x in enumerate(frames))
            / (eta[:, m].sum() + offset)
            for m in range(len(mfa.weights))
        ]
    )


def same_speaker_likelihood(vectors, between, within):
    """The log-likelihood of centred vectors that share one speaker's factor, as one large Gaussian."""
    count = len(vectors)
    covariance = np.kron(np.ones((count, count)), between) + np.kron(np.eye(count), within)
    return multivariate_normal(cov=covariance).logpdf(np.ravel(vectors))


def plda_ratio(enrolment, test, between, within):
    """The log-likelihood ratio of one speaker for all the vectors, against another for the test."""
    together = same_speaker_likelihood([*enrolment, test], between, within)
    enrolment_alone = same_speaker_likelihood(enrolment, between, within)
    test_alone = same_speaker_likelihood([test], between, within)
    return together - (enrolment_alone + test_alone)
