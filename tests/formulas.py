"""The papers' formulas as plain loops, in float64. Numbers are the first paper's equations."""

import numpy as np
from scipy.linalg import block_diag
from scipy.special import logsumexp
from scipy.stats import multivariate_normal


def posteriors(weights, means, covariances, frames):
    """(1) and (52), and the log-likelihood. A covariance is a diagonal or a matrix."""
    joint = np.array(
        [
            np.log(weight) + multivariate_normal(mean, covariance).logpdf(frames)
            for weight, mean, covariance in zip(weights, means, covariances, strict=True)
        ]
    ).T
    total = logsumexp(joint, axis=1, keepdims=True)
    return np.exp(joint - total), total.sum()


def gmm_posteriors(gmm, frames):
    return posteriors(gmm.weights, gmm.means, gmm.variances, frames)


def mfa_posteriors(mfa, frames):
    covariances = [w @ w.T + np.diag(mfa.noise) for w in mfa.loadings]
    return posteriors(mfa.weights, mfa.means, covariances, frames)


def baum_welch(gmm, frames):
    """(21) to (23), with the diagonal of the last."""
    eta, _ = gmm_posteriors(gmm, frames)
    n, f, s = np.zeros(len(gmm.weights)), np.zeros(gmm.means.shape), np.zeros(gmm.means.shape)
    for t, x in enumerate(frames):
        for m, mean in enumerate(gmm.means):
            n[m] += eta[t, m]
            f[m] += eta[t, m] * (x - mean)
            s[m] += eta[t, m] * (x - mean) ** 2
    return n, f, s


def map_adapted(gmm, frames, relevance):
    """(2) to (8): weights, means and deviations. `relevance` may differ by component and dimension."""
    eta, _ = gmm_posteriors(gmm, frames)
    relevance, count = np.broadcast_to(relevance, gmm.means.shape), len(frames)
    weights, means, deviations = [], [], []
    for m in range(len(gmm.weights)):
        n = eta[:, m].sum()
        first = sum(e * x for e, x in zip(eta[:, m], frames, strict=True)) / n if n else 0
        second = sum(e * x**2 for e, x in zip(eta[:, m], frames, strict=True)) / n if n else 0
        alpha, alpha_weight = n / (n + relevance[m]), n / (n + relevance[m].mean())
        weights.append(alpha_weight * n / count + (1 - alpha_weight) * gmm.weights[m])
        means.append(alpha * first + (1 - alpha) * gmm.means[m])
        variance = (
            alpha * second + (1 - alpha) * (gmm.variances[m] + gmm.means[m] ** 2) - means[m] ** 2
        )
        deviations.append(np.sqrt(np.maximum(variance, 1e-3 * gmm.variances[m])))
    return np.array(weights) / sum(weights), np.array(means), np.array(deviations)


def factor_posterior(loadings, variances, n, f):
    """(24) to (28): the mean and covariance of the factor."""
    v = loadings.reshape(-1, loadings.shape[2]).astype(float)
    counts = block_diag(*[count * np.eye(loadings.shape[1]) for count in n])
    precision = np.diag(1 / variances.ravel())
    covariance = np.linalg.inv(np.eye(v.shape[1]) + v.T @ precision @ counts @ v)
    return covariance @ v.T @ precision @ f.ravel(), covariance


def tvm_iteration(loadings, variances, statistics):
    """(29) and (30), from each utterance's (n, f, s). Also the mean second moment of the factors."""
    found = [factor_posterior(loadings, variances, n, f) for n, f, _ in statistics]
    moments = [covariance + np.outer(mean, mean) for mean, covariance in found]
    new_loadings, new_variances = np.zeros(loadings.shape), np.zeros(variances.shape)
    for m in range(len(loadings)):
        left = sum(n[m] * moment for (n, _, _), moment in zip(statistics, moments, strict=True))
        right = sum(
            np.outer(f[m], mean) for (_, f, _), (mean, _) in zip(statistics, found, strict=True)
        )
        new_loadings[m] = right @ np.linalg.inv(left)
        residual = sum(s[m] for _, _, s in statistics) - np.diag(new_loadings[m] @ right.T)
        new_variances[m] = residual / sum(n[m] for n, _, _ in statistics)
    return new_loadings, new_variances, np.mean(moments, axis=0)


def mfa_latent(mfa, m, x):
    """(50), and the covariance in (51)."""
    w, precision = mfa.loadings[m], np.diag(1 / mfa.noise)
    covariance = np.linalg.inv(np.eye(w.shape[1]) + w.T @ precision @ w)
    return covariance @ w.T @ precision @ (x - mfa.means[m]), covariance


def mfa_iteration(mfa, frames):
    """(53) to (56): weights, means, loadings and noise."""
    eta, _ = mfa_posteriors(mfa, frames)
    augmented, noise = [], 0
    for m in range(len(mfa.weights)):
        cross, moments, latents = 0, 0, []
        for t, x in enumerate(frames):
            mean, covariance = mfa_latent(mfa, m, x)
            latents.append(np.append(mean, 1))
            cross += eta[t, m] * np.outer(x, latents[t])
            moments += eta[t, m] * (block_diag(covariance, 0) + np.outer(latents[t], latents[t]))
        augmented.append(cross @ np.linalg.inv(moments))
        for t, x in enumerate(frames):
            noise += eta[t, m] * (x - augmented[m] @ latents[t]) * x / len(frames)
    return eta.mean(axis=0), np.array(augmented)[:, :, -1], np.array(augmented)[:, :, :-1], noise


def mfalv(mfa, frames, offset=0.01):
    """(57), with the offset that keeps an unvisited component finite."""
    eta, _ = mfa_posteriors(mfa, frames)
    return np.array(
        [
            sum(eta[t, m] * mfa_latent(mfa, m, x)[0] for t, x in enumerate(frames))
            / (eta[:, m].sum() + offset)
            for m in range(len(mfa.weights))
        ]
    )


def same_speaker_likelihood(vectors, between, within):
    """Of centred vectors that share one speaker's factor, as one large Gaussian."""
    count = len(vectors)
    covariance = np.kron(np.ones((count, count)), between) + np.kron(np.eye(count), within)
    return multivariate_normal(cov=covariance).logpdf(np.ravel(vectors))


def plda_ratio(enrolment, test, between, within):
    together = same_speaker_likelihood([*enrolment, test], between, within)
    apart = same_speaker_likelihood(enrolment, between, within) + same_speaker_likelihood(
        [test], between, within
    )
    return together - apart
