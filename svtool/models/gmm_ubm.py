"""GMM-UBM scoring: the log-likelihood ratio, per frame, of a model with MAP-adapted means."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from svtool.arrays import Floats, Ints, groups_of, offsets_of, slices
from svtool.backend.scorer import PairScorer, PreparedSide
from svtool.compute.lapack import grouped_products
from svtool.compute.threads import thread_map
from svtool.models.adaptation import Adapted
from svtool.models.alignment import Posteriors, align, collect_statistics
from svtool.models.diagonal import Relevance
from svtool.models.gmm import Gmm
from svtool.models.options import MapSettings

MODELS_PER_PASS = 64
GREATEST_EXPONENT = 80  # float32 holds e to this power, and to its negative

# Each utterance's frames, and each one's seconds of speech.
FramesAndSeconds = tuple[Sequence[Floats], Floats]


@dataclass(frozen=True)
class _AlignedBatch:
    """Some frames of a test, with the (frame, component) pairs that survive pruning.

    Attributes:
        frames: (frames, dimension).
        pair_frames: The frame of each pair. The pairs are ordered by component.
        component_starts: Where each component's pairs start: (components + 1,).
        posteriors: Each pair's posterior, in the row of its frame: (frames, pairs).
    """

    frames: Floats
    pair_frames: Ints
    component_starts: Ints
    posteriors: csr_array

    @classmethod
    def of(cls, frames: Floats, posteriors: Posteriors, component_count: int) -> "_AlignedBatch":
        """Reorders the posteriors, which come ordered by frame."""
        pair_count = posteriors.offsets[-1]
        components = posteriors.components[:pair_count]
        weights = posteriors.weights[:pair_count].copy()  # a view would keep the whole buffer
        # NumPy sorts 16-bit integers by radix, in linear time.
        by_component = np.argsort(components.astype(np.uint16), kind="stable")
        pair_frames = np.repeat(np.arange(len(frames)), np.diff(posteriors.offsets))[by_component]
        component_starts = offsets_of(np.bincount(components, minlength=component_count))
        columns = np.empty_like(by_component)
        columns[by_component] = np.arange(pair_count)
        matrix = csr_array((weights, columns, posteriors.offsets), (len(frames), pair_count))
        return cls(frames, pair_frames, component_starts, matrix)

    def log_ratios(self, ubm_means: Floats, coefficients: Floats, models: Ints) -> Floats:
        """The log-likelihood ratio of all the frames under each of `models`.

        `coefficients` are the rows from `GmmUbm.enrol`, and `models` index them.
        """
        pair_log_ratios = grouped_products(
            points=self.frames,
            members=self.pair_frames,
            starts=self.component_starts,
            centres=ubm_means,
            coefficients=coefficients,
            chosen=models,
            limit=GREATEST_EXPONENT,
        )
        frame_ratios = self.posteriors @ np.exp(pair_log_ratios, out=pair_log_ratios)
        return np.log(frame_ratios).sum(axis=0, dtype=np.float64)


@dataclass(frozen=True)
class GmmUbm(PairScorer):
    """A scorer of a test's frames against a speaker's MAP-adapted means.

    A frame's p(x | model) / p(x | UBM) is the sum of the UBM's posteriors times each component's
    own ratio. So only the components that survive pruning are evaluated. The log of a component's
    ratio is linear in x.

    Attributes:
        model: The UBM, with or without a trained relevance factor.
        options: The rule for the relevance factor.
        prune: The least posterior that is kept, as a fraction of its frame's largest.
    """

    model: Gmm | Relevance
    options: MapSettings
    prune: float

    def enrol(self, items: FramesAndSeconds, sizes: Ints) -> PreparedSide:
        """One model from each run of utterances; `sizes` are the lengths of the runs.

        Its row holds what multiplies [x - μ, 1] to give the log of each component's ratio:
        (models, components, dimension + 1).
        """
        utterances, seconds = items
        ubm = self.model.aligner
        stats = collect_statistics(ubm, utterances, seconds, self.prune).pooled(sizes)
        shifts = Adapted.of(self.model, stats, self.options).shifts
        slopes = shifts / ubm.variances.astype(np.float32)
        intercepts = -np.vecdot(slopes, shifts)[..., None] / 2
        return PreparedSide(np.concatenate([slopes, intercepts], axis=2), np.zeros(len(sizes)))

    def _align(self, frames: Floats) -> list[_AlignedBatch]:
        ubm = self.model.aligner
        return [
            _AlignedBatch.of(batch, posteriors, len(ubm.means))
            for batch, posteriors in align(ubm, frames, self.prune)
        ]

    def test(self, items: FramesAndSeconds) -> PreparedSide:
        """The tests, aligned. A row is a list of batches, and a term is a number of frames."""
        utterances, _ = items
        rows = np.empty(len(utterances), object)
        for row, batches in enumerate(thread_map(self._align, utterances)):
            rows[row] = batches
        frame_counts = np.array([len(frames) for frames in utterances], float)
        return PreparedSide(rows, frame_counts)

    def pairs(self, enrol: PreparedSide, test: PreparedSide, models: Ints, tests: Ints) -> Floats:
        """The log-likelihood ratio per frame of each trial: models[i] against tests[i]."""
        ubm_means = self.model.aligner.means.astype(np.float32)
        log_ratios = np.empty(len(models))
        for trials_of_test in groups_of(tests):
            batches = test.rows[tests[trials_of_test[0]]]
            for part in slices(len(trials_of_test), MODELS_PER_PASS):
                trials = trials_of_test[part]
                trial_models = models[trials].astype(np.int64)
                log_ratios[trials] = sum(
                    batch.log_ratios(ubm_means, enrol.rows, trial_models) for batch in batches
                )
        frame_counts = test.terms[tests]
        return log_ratios / frame_counts
