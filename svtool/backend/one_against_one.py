"""LIBSVM's rule for several speakers: a linear SVM for each pair of them, and a vote.

See Chang and Lin, "LIBSVM: a library for support vector machines", 2011, section 7.
"""

from dataclasses import dataclass

import numpy as np

from svtool.arrays import Floats, Ints, Strings, offsets_of, slices
from svtool.backend.scorer import DotScorer, PreparedSide
from svtool.backend.svm import StoredSpeakers, Svm, dot_products, fit_libsvm
from svtool.backend.transforms import Chain, apply_chain
from svtool.errors import SvtoolError

DECISIONS_PER_BLOCK = 1 << 22


@dataclass(frozen=True)
class OneAgainstOne(DotScorer):
    """A back end for a closed set, whose score is the number of pairs that a speaker wins.

    Attributes:
        transforms: Applied to every vector first.
        speakers: Their names: (speakers,).
        support: The transformed support vectors, speaker after speaker: (vectors, dimension).
        sizes: How many of those each speaker has: (speakers,).
        coefficients: Each support vector's signed weight against each other speaker in turn:
            (speakers - 1, vectors).
        biases: Of the pairs (0, 1), (0, 2), ... (1, 2), ... A positive decision is for the first.
    """

    transforms: Chain
    speakers: Strings
    support: Floats
    sizes: Ints
    coefficients: Floats
    biases: Floats

    @classmethod
    def train(cls, background: Svm, names: Strings, labels: Ints) -> "OneAgainstOne":
        """Trains on a background's vectors, whose `labels` are indices into `names`."""
        machine = fit_libsvm(background.kernel, labels, background.cost)
        sign = -1 if len(names) == 2 else 1  # for two classes, scikit-learn turns LIBSVM's round
        return cls(
            background.transforms,
            names,
            background.background[machine.support_],
            machine.n_support_,
            sign * machine.dual_coef_,
            sign * machine.intercept_,
        )

    def enrol(self, items: Floats | StoredSpeakers, sizes: Ints) -> PreparedSide:
        """Prepares each stored speaker, as a row that picks its votes from a test's."""
        if not isinstance(items, StoredSpeakers):
            raise SvtoolError(
                "A one-against-one SVM knows only the speakers that trained it. "
                "To enrol others, train it without --one-against-one."
            )
        rows = items.indices[:, None] == np.arange(len(self.speakers))
        return PreparedSide(rows.astype(float), np.zeros(len(items)))

    def test(self, items: Floats | StoredSpeakers) -> PreparedSide:
        """Prepares each vector as its votes for every speaker."""
        assert not isinstance(items, StoredSpeakers)
        vectors = apply_chain(self.transforms, items)
        blocks = slices(len(vectors), max(1, DECISIONS_PER_BLOCK // len(self.speakers) ** 2))
        votes = np.concatenate([self._votes(vectors[block]) for block in blocks])
        return PreparedSide(votes, np.zeros(len(votes)))

    def _votes(self, vectors: Floats) -> Floats:
        """(vectors, speakers)."""
        kernel = dot_products(vectors, self.support)
        starts = offsets_of(self.sizes)
        own_columns = map(slice, starts[:-1], starts[1:])
        # What each speaker's support vectors add against each other: (speakers, speakers - 1, vectors).
        shares = np.stack([self.coefficients[:, own] @ kernel[:, own].T for own in own_columns])
        first, second = np.triu_indices(len(self.speakers), 1)
        decisions = shares[first, second - 1] + shares[second, first] + self.biases[:, None]
        winners = np.where(decisions > 0, first[:, None], second[:, None])
        votes = np.zeros((len(vectors), len(self.speakers)))
        np.add.at(votes, (np.arange(len(vectors)), winners), 1)
        return votes
