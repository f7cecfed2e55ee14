"""Finding the enrolled speakers who best match some recordings."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from svtool.arrays import Floats, Ints, Strings, slices
from svtool.system.embeddings import Embeddings
from svtool.system.model import System, SystemSide
from svtool.system.options import Identifying
from svtool.system.results import Match, Ranking

MOST_SCORED = 2000  # speakers; a larger gallery is searched for a shortlist first
SHORTLIST = 200  # speakers of each band, at least
SAMPLED = 200  # speakers, who stand for all that are not on the shortlist
QUERIES_PER_BLOCK = 256


class Search:
    """Some enrolled speakers, who are prepared once for any number of questions.

    Args:
        names: Of the speakers.
        labels: Each recording's index into them.
        embeddings: Of the recordings.
    """

    def __init__(
        self, system: System, names: Strings, labels: Ints, embeddings: Embeddings
    ) -> None:
        self.system = system
        self.names = names
        self._labels = labels
        self._embeddings = embeddings
        self._directions: dict[str, Floats] = {}  # of the recordings, by band

    def _models(self, speakers: Ints) -> SystemSide:
        """Of some speakers, whose numbers rise."""
        rows = np.flatnonzero(np.isin(self._labels, speakers))
        rows = rows[np.argsort(self._labels[rows], kind="stable")]
        sizes = np.bincount(self._labels[rows])[speakers]
        return self.system.enrol(self._embeddings[rows], sizes)

    @cached_property
    def _sample(self) -> tuple[Ints, SystemSide]:
        """The speakers whom every question is scored against: everyone, if they are few."""
        count = len(self.names)
        speakers = (
            np.arange(count) if count <= MOST_SCORED else np.arange(SAMPLED) * count // SAMPLED
        )
        return speakers, self._models(speakers)

    def _shortlist(self, question: Embeddings, size: int) -> Ints:
        """The speakers with a recording nearest to the question, in the band that would score them."""
        system, shortlists = self.system, []
        has_narrow_side = system.is_narrow(self._embeddings) | system.is_narrow(question)
        for narrow in np.unique(has_narrow_side).tolist():
            band = system.band_of(narrow)
            if band not in self._directions:
                self._directions[band] = system.directions(band, self._embeddings)
            products = self._directions[band] @ system.directions(band, question)[0]
            rows = has_narrow_side == narrow
            nearness = np.full(len(self.names), -np.inf, np.float32)
            np.maximum.at(nearness, self._labels[rows], products[rows])
            shortlists.append(np.argsort(-nearness)[:size])
        return np.unique(shortlists)

    def _ranking(
        self, speakers: Ints, llrs: Floats, unbounded: Floats, unscored: float, options: Identifying
    ) -> Ranking:
        """The speakers share the prior `p_known` equally, and anyone else has a ratio of 1.

        Args:
            unscored: The log of the summed ratios of the speakers who are not among these.
        """
        share = np.log(options.p_known / len(self.names))
        with np.errstate(divide="ignore"):
            nobody = np.log(1 - options.p_known)
        total = np.logaddexp(share + np.logaddexp.reduce(llrs, initial=unscored), nobody)
        order = np.lexsort((-unbounded, -llrs))  # several strong matches may share the bound
        matches = [
            Match(
                self.names[speakers[at]], float(llrs[at]), float(np.exp(share + llrs[at] - total))
            )
            for at in order[: options.top]
        ]
        of_nobody = float(np.exp(nobody - total))
        speaker = matches[0].speaker if matches[0].probability > of_nobody else None
        return Ranking(speaker, of_nobody, matches)

    def _ranking_by_shortlist(
        self, question: Embeddings, test: SystemSide, sample_llrs: Floats, options: Identifying
    ) -> Ranking:
        speakers = self._shortlist(question, max(SHORTLIST, 10 * options.top))
        llrs, unbounded = self.system.all_ratios(self._models(speakers), test)
        others = sample_llrs[~np.isin(self._sample[0], speakers)]
        unscored = -np.inf
        if len(others):
            unscored = np.log(np.exp(others).mean() * (len(self.names) - len(speakers)))
        return self._ranking(speakers, llrs[:, 0], unbounded[:, 0], unscored, options)

    def rankings(self, questioned: Embeddings, options: Identifying) -> Iterator[Ranking]:
        """The answer for each recording."""
        sampled, models = self._sample
        for block in slices(len(questioned), QUERIES_PER_BLOCK):
            questions = questioned[block]
            tests = self.system.test(questions)
            llrs, unbounded = self.system.all_ratios(models, tests)
            for row in range(len(questions)):
                if len(sampled) == len(self.names):
                    yield self._ranking(sampled, llrs[:, row], unbounded[:, row], -np.inf, options)
                else:
                    one = slice(row, row + 1)
                    yield self._ranking_by_shortlist(
                        questions[one], tests[one], llrs[:, row], options
                    )

    def embedding_of(self, name: str) -> Embeddings:
        """A speaker's recordings, pooled."""
        rows = np.flatnonzero(self._labels == np.searchsorted(self.names, np.array([name], object)))
        return self._embeddings[rows].pooled(np.array([len(rows)]))
