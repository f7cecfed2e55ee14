"""Linear SVMs, one for each speaker, trained by LIBSVM on a kernel that is computed once.

See Campbell, Sturim and Reynolds, "Support vector machines using GMM supervectors for speaker
verification", 2006.
"""

import threading
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from svtool.arrays import Flags, Floats, Ints, Strings, offsets_of, slices
from svtool.backend.scatter import LabelledVectors
from svtool.backend.scorer import DotScorer, PreparedSide
from svtool.backend.transforms import Chain, apply_chain
from svtool.compute.progress import progress
from svtool.compute.threads import thread_map

if TYPE_CHECKING:
    from sklearn.svm import SVC

COLUMNS_PER_PRODUCT = 4096  # of the background, widened to float64 at a time


@dataclass(frozen=True)
class StoredSpeakers:
    """Some of the speakers whose SVMs a back end holds, to be enrolled in place of vectors.

    Attributes:
        indices: Into `Svm.speakers`: (models,).
    """

    indices: Ints

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, rows: Ints) -> "StoredSpeakers":
        return StoredSpeakers(self.indices[rows])


@dataclass(frozen=True)
class Svm(DotScorer):
    """A back end whose score is the decision value of the model's linear SVM.

    A new model is trained against the background. The back end may also hold an SVM for each of
    the background's own speakers, trained against the other speakers.

    Attributes:
        transforms: Applied to every vector first.
        background: The impostors' transformed vectors, in float32: (vectors, dimension).
        kernel: Their dot products: (vectors, vectors).
        cost: LIBSVM's C.
        speakers: The names of the stored speakers, if there are any: (speakers,).
        weights: The normal of each one's hyperplane: (speakers, dimension).
        biases: The offset of each one's hyperplane: (speakers,).
    """

    transforms: Chain
    background: Floats
    kernel: Floats
    cost: float
    speakers: Strings | None = None
    weights: Floats | None = None
    biases: Floats | None = None

    @classmethod
    def of_background(cls, chain: Chain, data: LabelledVectors, cost: float) -> "Svm":
        """A back end with no stored speakers. `data` have been through `chain` already."""
        background = np.concatenate([block.astype(np.float32) for block in data.read()])
        return cls(chain, background, dot_products(background, background), cost)

    def with_speakers(self, names: Strings, labels: Ints) -> "Svm":
        """The back end with an SVM stored for each of the background's speakers.

        Args:
            names: (speakers,).
            labels: Each background vector's index into `names`: (vectors,).
        """

        def train(speaker: int) -> tuple[Floats, float]:
            return _fit(self.kernel, labels == speaker, self.cost)

        coefficients = np.empty((len(names), len(self.kernel)))
        biases = np.empty(len(names))
        machines = progress(thread_map(train, range(len(names))), "SVMs", len(names))
        for speaker, machine in enumerate(machines):
            coefficients[speaker], biases[speaker] = machine
        weights = self._weighted_background(coefficients)
        return replace(self, speakers=names, weights=weights, biases=biases)

    def enrol(self, items: Floats | StoredSpeakers, sizes: Ints) -> PreparedSide:
        """Prepares a hyperplane for each model: a stored one, or one trained on a run of vectors."""
        if isinstance(items, StoredSpeakers):
            assert self.weights is not None and self.biases is not None
            return PreparedSide(self.weights[items.indices], self.biases[items.indices])
        return self._train_against_background(apply_chain(self.transforms, items), sizes)

    def test(self, items: Floats | StoredSpeakers) -> PreparedSide:
        """Prepares each vector as a test. A stored speaker can only be a model."""
        assert not isinstance(items, StoredSpeakers)
        return PreparedSide(apply_chain(self.transforms, items), np.zeros(len(items)))

    def _weighted_background(self, coefficients: Floats) -> Floats:
        """Sums of the background's vectors, from (models, vectors) to (models, dimension)."""
        parts = slices(self.background.shape[1], COLUMNS_PER_PRODUCT)
        return np.hstack([coefficients @ self.background[:, part] for part in parts])

    def _train_against_background(self, vectors: Floats, sizes: Ints) -> PreparedSide:
        """Trains an SVM for each run of transformed vectors."""
        impostors = len(self.kernel)
        starts = offsets_of(sizes)
        with_background = dot_products(vectors, self.background)
        bordered_kernel = _BorderedKernel(self.kernel)
        background_coefficients = np.empty((len(sizes), impostors))
        target_weights = np.empty((len(sizes), vectors.shape[1]))
        biases = np.empty(len(sizes))

        def train(model: int) -> None:
            rows = slice(starts[model], starts[model + 1])
            targets = vectors[rows]
            kernel = bordered_kernel.fill(with_background[rows], targets @ targets.T)
            is_target = np.arange(len(kernel)) >= impostors
            coefficients, biases[model] = _fit(kernel, is_target, self.cost)
            background_coefficients[model] = coefficients[:impostors]
            target_weights[model] = coefficients[impostors:] @ targets

        # In order of size, so that a thread seldom needs a new copy of the kernel.
        models = np.argsort(sizes, kind="stable")
        for _ in progress(thread_map(train, models), "SVMs", len(models)):
            pass
        weights = self._weighted_background(background_coefficients) + target_weights
        return PreparedSide(weights, biases)


class _BorderedKernel(threading.local):
    """A thread's own copy of the background's kernel, with a border for one model's vectors."""

    def __init__(self, background_kernel: Floats) -> None:
        self._background_kernel = background_kernel
        self._matrix: Floats = np.empty((0, 0))

    def fill(self, with_background: Floats, with_one_another: Floats) -> Floats:
        """The kernel of the background and then the targets. It is valid until the next call.

        Args:
            with_background: The targets' dot products with the background: (targets, impostors).
            with_one_another: Their dot products with one another: (targets, targets).
        """
        targets, impostors = with_background.shape
        if len(self._matrix) != impostors + targets:
            self._matrix = np.pad(self._background_kernel, (0, targets))
        self._matrix[impostors:, :impostors] = with_background
        self._matrix[:impostors, impostors:] = with_background.T
        self._matrix[impostors:, impostors:] = with_one_another
        return self._matrix


def fit_libsvm(kernel: Floats, labels: Ints | Flags, cost: float) -> "SVC":
    """scikit-learn's LIBSVM, fitted on a kernel: (vectors, vectors)."""
    import sklearn
    from sklearn.svm import SVC

    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        return SVC(kernel="precomputed", C=cost).fit(kernel, labels)


def _fit(kernel: Floats, is_target: Flags, cost: float) -> tuple[Floats, float]:
    """Trains one SVM. Returns the signed dual coefficient of every vector, and the bias."""
    machine = fit_libsvm(kernel, is_target, cost)
    coefficients = np.zeros(len(kernel))
    coefficients[machine.support_] = machine.dual_coef_[0]
    return coefficients, float(machine.intercept_[0])


def dot_products(vectors: Floats, background: Floats) -> Floats:
    """`vectors @ background.T` in float64, without a float64 copy of the whole background."""
    products = np.zeros((len(vectors), len(background)))
    for part in slices(vectors.shape[1], COLUMNS_PER_PRODUCT):
        widened = background[:, part].astype(np.float64)
        if vectors is background:
            products += widened @ widened.T  # NumPy computes only half of a symmetric product
        else:
            products += vectors[:, part] @ widened.T
    return products
