"""Giving a sequence of vectors to speakers with a Bayesian HMM, known as VBx.

See Landini, Profant, Diez and Burget, "Bayesian HMM clustering of x-vector sequences (VBx) in
speaker diarization", arXiv 2012.14952. Each state is a speaker, who emits PLDA's

    x = √ψ y + ε

with the speaker's own standard normal y, and white ε. Variational Bayes drops the speakers
whom the vectors do not need.
"""

from dataclasses import dataclass

import numpy as np

from svtool.arrays import Floats
from svtool.compute.kernels import kernel

MOST_ITERATIONS = 40
TOLERANCE = 1e-4  # of the evidence bound, for each vector
LEAST_PRIOR = 1e-12
LEAST_LOG_LIKELIHOOD = -200  # below a step's best, so that no product underflows


@kernel
def _forward_backward(
    likelihoods: Floats,
    priors: Floats,
    stay: float,
    forward: Floats,
    backward: Floats,
    scales: Floats,
) -> None:
    """The scaled recursions, for a chain that either stays or draws a speaker from the priors."""
    steps, speakers = likelihoods.shape
    for t in range(steps):
        scales[t] = 0
        for s in range(speakers):
            predicted = stay * forward[t - 1, s] + (1 - stay) * priors[s] if t else priors[s]
            forward[t, s] = predicted * likelihoods[t, s]
            scales[t] += forward[t, s]
        for s in range(speakers):
            forward[t, s] /= scales[t]
    for t in range(steps - 1, 0, -1):
        drawn = 0.0
        for s in range(speakers):
            drawn += priors[s] * likelihoods[t, s] * backward[t, s]
        for s in range(speakers):
            stayed = likelihoods[t, s] * backward[t, s]
            backward[t - 1, s] = (stay * stayed + (1 - stay) * drawn) / scales[t]


@dataclass(frozen=True)
class BayesianHmm:
    """The model, on PLDA's axes.

    Attributes:
        speaker_variances: ψ: (axes,).
        acoustic_scale: F_A, the worth of a vector. Overlapping windows are not independent.
        speaker_cost: F_B. The higher, the fewer speakers are kept.
        stay: P_loop, the chance of going on with a speaker without drawing one anew.
    """

    speaker_variances: Floats
    acoustic_scale: float
    speaker_cost: float
    stay: float

    def _speakers(self, projections: Floats, responsibilities: Floats) -> tuple[Floats, float]:
        """Each vector's log-likelihood for each speaker, and what those speakers' y cost (eq. 16-23)."""
        weight = self.acoustic_scale / self.speaker_cost
        counts = responsibilities.sum(axis=0)[:, None]
        variances = 1 / (1 + weight * counts * self.speaker_variances)  # (speakers, axes)
        means = weight * variances * (responsibilities.T.astype(projections.dtype) @ projections)
        squares = variances + means**2
        log_likelihoods = (
            projections @ means.T.astype(projections.dtype) - squares @ self.speaker_variances / 2
        )
        divergence = (squares - np.log(variances) - 1).sum() / 2
        return self.acoustic_scale * log_likelihoods, self.speaker_cost * divergence

    def _posteriors(self, log_likelihoods: Floats, priors: Floats) -> tuple[Floats, Floats, float]:
        """The responsibilities, the speakers' new priors (eq. 24), and the log evidence."""
        peaks = log_likelihoods.max(axis=1, keepdims=True)
        likelihoods = np.exp(np.maximum(log_likelihoods - peaks, LEAST_LOG_LIKELIHOOD))
        forward, backward = np.empty_like(likelihoods), np.ones_like(likelihoods)
        scales = np.empty(len(likelihoods))
        _forward_backward(likelihoods, priors, float(self.stay), forward, backward, scales)
        responsibilities = forward * backward
        ahead = (likelihoods * backward / scales[:, None])[1:].sum(axis=0)
        entries = responsibilities[0] + (1 - self.stay) * priors * ahead
        new_priors = np.maximum(entries / entries.sum(), LEAST_PRIOR)
        return responsibilities, new_priors, float(np.log(scales).sum() + peaks.sum())

    def responsibilities(self, vectors: Floats, first_guess: Floats) -> Floats:
        """Each speaker's share of each step: (steps, speakers).

        Args:
            vectors: In order of time: (steps, axes).
            first_guess: Of the result. It should have more speakers than there are.
        """
        projections = vectors * np.sqrt(self.speaker_variances).astype(vectors.dtype)  # ρ
        responsibilities = first_guess
        priors = np.full(first_guess.shape[1], 1 / first_guess.shape[1])
        bound = -np.inf
        for _ in range(MOST_ITERATIONS):
            log_likelihoods, cost = self._speakers(projections, responsibilities)
            responsibilities, priors, evidence = self._posteriors(log_likelihoods, priors)
            gain, bound = evidence - cost - bound, evidence - cost
            if gain < TOLERANCE * len(vectors):
                break
        return responsibilities
