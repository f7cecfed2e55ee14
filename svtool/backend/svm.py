"""Linear SVMs, one for each speaker, trained by LIBSVM on a kernel that is computed once."""

import threading
from dataclasses import dataclass, replace

import numpy as np

from svtool.arrays import Floats, Ints, Strings, offsets_of, slices
from svtool.backend.scatter import LabelledVectors
from svtool.backend.scorer import DotScorer, PreparedSide
from svtool.backend.transforms import Chain, apply_chain
from svtool.compute.progress import progress
from svtool.compute.threads import thread_map

COLUMNS_PER_PRODUCT = 4096  # of the background, widened to float64 at a time


def _fit(kernel: Floats, positive: np.ndarray, cost: float) -> tuple[Floats, float]:
    """The signed dual coefficient of every vector, and the bias."""
    import sklearn
    from sklearn.svm import SVC

    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        machine = SVC(kernel="precomputed", C=cost).fit(kernel, positive)
    coefficients = np.zeros(len(kernel))
    coefficients[machine.support_] = machine.dual_coef_[0]
    return coefficients, float(machine.intercept_[0])


def _inner(left: Floats, right: Floats) -> Floats:
    total = np.zeros((len(left), len(right)))
    for part in slices(left.shape[1], COLUMNS_PER_PRODUCT):
        wide = right[:, part].astype(np.float64)
        total += (wide if left is right else left[:, part]) @ wide.T
    return total


@dataclass(frozen=True)
class Svm(DotScorer):
    """A background set. It may hold an SVM for each of its own speakers against the others."""

    transforms: Chain
    background: Floats  # transformed, in float32: (vectors, dimension)
    kernel: Floats  # (vectors, vectors)
    cost: float
    speakers: Strings | None = None
    weights: Floats | None = None  # (speakers, dimension)
    biases: Floats | None = None

    @classmethod
    def of_background(cls, chain: Chain, data: LabelledVectors, cost: float) -> "Svm":
        background = np.concatenate([block.astype(np.float32) for block in data.read()])
        return cls(chain, background, _inner(background, background), cost)

    def _collapse(self, coefficients: Floats) -> Floats:
        """Each row of coefficients as one weight vector."""
        parts = slices(self.background.shape[1], COLUMNS_PER_PRODUCT)
        return np.hstack([coefficients @ self.background[:, part] for part in parts])

    def with_speakers(self, names: Strings, labels: Ints) -> "Svm":
        fitted = thread_map(lambda k: _fit(self.kernel, labels == k, self.cost), range(len(names)))
        coefficients, biases = map(
            np.array, zip(*progress(fitted, "SVMs", len(names)), strict=True)
        )
        return replace(self, speakers=names, weights=self._collapse(coefficients), biases=biases)

    def enrol(self, items: np.ndarray, sizes: Ints) -> PreparedSide:
        """Trains each run of vectors against the background. Integers pick the stored speakers."""
        if items.dtype.kind == "i":
            assert self.weights is not None and self.biases is not None
            return PreparedSide(self.weights[items], self.biases[items])
        vectors, starts, count = (
            apply_chain(self.transforms, items),
            offsets_of(sizes),
            len(self.kernel),
        )
        cross, local = _inner(vectors, self.background), threading.local()

        def train(model: int) -> tuple[Floats, Floats, float]:
            own, size = slice(starts[model], starts[model + 1]), count + sizes[model]
            # A thread copies the background's kernel once, then only rewrites the border.
            if len(getattr(local, "kernel", ())) != size:
                local.kernel = np.pad(self.kernel, (0, sizes[model]))
            local.kernel[count:, :count], local.kernel[:count, count:] = cross[own], cross[own].T
            local.kernel[count:, count:] = vectors[own] @ vectors[own].T
            coefficients, bias = _fit(local.kernel, np.arange(size) >= count, self.cost)
            return coefficients[:count], coefficients[count:] @ vectors[own], bias

        order = np.argsort(sizes, kind="stable")
        shared, own, biases = (
            np.array(p)[np.argsort(order)]
            for p in zip(*progress(thread_map(train, order), "SVMs", len(order)), strict=True)
        )
        return PreparedSide(self._collapse(shared) + own, biases)

    def test(self, items: Floats) -> PreparedSide:
        return PreparedSide(apply_chain(self.transforms, items), np.zeros(len(items)))
