"""What `adapt` adds to a system: a calibration for the conditions of a case, and those conditions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from svtool.arrays import Flags, Floats, Ints
from svtool.backend.calibration import Calibration
from svtool.backend.transforms import unit_length
from svtool.evaluation.validation import Validation
from svtool.system.embeddings import Embeddings

DEVIATIONS = 4  # from the mean of a case's recordings, beyond which another is unlike them
# For each measure: the least deviation that it is taken to have, and what lies below and above it.
MEASURES = {
    "log_seconds": (0.3, "shorter", None),
    "log_bandwidth": (0.08, "narrower in band", "wider in band"),
    "snr_db": (2.0, "noisier", "cleaner"),
    "log_decay": (0.1, "less reverberant", "more reverberant"),
    "likeness": (0.03, "of another population or channel", None),
}
OTHER_BAND = "of another band"


def _measures(embeddings: Embeddings, likeness: Floats) -> Floats:
    """(rows, `MEASURES`). Recordings that are pooled count as their mean."""
    quality = embeddings.quality
    to_log = [
        embeddings.speech_seconds / embeddings.recordings,
        quality["bandwidth_hz"],
        quality["decay_seconds"],
    ]
    seconds, bandwidth, decay = np.log(np.maximum(to_log, 0.01))  # silence has none of them
    return np.column_stack([seconds, bandwidth, quality["snr_db"], decay, likeness])


@dataclass(frozen=True)
class Profile:
    """What the recordings on one side of a case's trials are like.

    Attributes:
        direction: Their mean direction among voices, which their population and channel share. A
            recording's `likeness` is its product with this.
        lows: The least of each of the `MEASURES` that such a recording has.
        highs: The greatest.
    """

    is_narrow: bool
    direction: Floats
    lows: Floats
    highs: Floats

    @classmethod
    def of(
        cls, is_narrow: bool, embeddings: Embeddings, directions: Floats, speakers: Ints
    ) -> "Profile":
        """From some recordings, with the `VoiceSpace.directions` and the speaker's number of each."""
        sums = np.zeros((speakers.max() + 1, directions.shape[1]))
        np.add.at(sums, speakers, directions)
        speaker_directions = unit_length(sums)
        total = speaker_directions.sum(axis=0)
        direction = unit_length(total[None])[0]
        # A new speaker has no part in the mean, so each is measured against the others.
        of_others = unit_length(total - speaker_directions)[speakers]
        as_if_new = _measures(embeddings, np.vecdot(directions, of_others))
        least_deviations = [least for least, _, _ in MEASURES.values()]
        reach = DEVIATIONS * np.maximum(as_if_new.std(axis=0), least_deviations)
        centre, seen = as_if_new.mean(axis=0), _measures(embeddings, directions @ direction)
        lows = np.minimum(centre - reach, seen.min(axis=0) - least_deviations)
        highs = np.maximum(centre + reach, seen.max(axis=0) + least_deviations)
        return cls(is_narrow, direction, lows, highs)

    def differences(
        self, is_narrow: Flags, embeddings: Embeddings, directions: Floats
    ) -> dict[str, Flags]:
        """For each way in which a recording can be unlike these, the rows that are."""
        measures = _measures(embeddings, directions @ self.direction)
        other_band = is_narrow != self.is_narrow
        ways = {OTHER_BAND: other_band}
        for column, (_, below, above) in enumerate(MEASURES.values()):
            ways[below] = ~other_band & (measures[:, column] < self.lows[column])
            if above:
                ways[above] = ~other_band & (measures[:, column] > self.highs[column])
        return ways


@dataclass(frozen=True)
class Case:
    """A calibration for the trials between two kinds of recording, either way round.

    Attributes:
        sides: The two kinds. A wide-band one comes first.
        calibration: Takes the branch's own ratio, unbounded.
        validation: By speakers left out of the calibration. None once the back ends have changed.
    """

    sides: tuple[Profile, Profile]
    calibration: Calibration
    validation: Validation | None = None

    @property
    def bands(self) -> tuple[bool, bool]:
        """Whether each side is narrow-band. A system has at most one case for each such pair."""
        return self.sides[0].is_narrow, self.sides[1].is_narrow

    @property
    def name(self) -> str:
        """What a message calls its trials."""
        return " against ".join("narrow-band" if narrow else "wide-band" for narrow in self.bands)


def are_in_case(enrol_fits: Flags, test_fits: Flags) -> Flags:
    """Whether trials are a case's, given which of its two sides each recording fits: (..., 2)."""
    as_given = enrol_fits[..., 0] & test_fits[..., 1]
    return as_given | (enrol_fits[..., 1] & test_fits[..., 0])


@dataclass(frozen=True)
class InSomeCase:
    """A `Scorer` that gives 1 to a trial which one of a system's cases calibrates, and else 0.

    Attributes:
        fits: The system's `case_fits`.
        least_speech: That of the system.
    """

    fits: Callable[[Embeddings], Flags]
    least_speech: float
    matrix_advantage: ClassVar[float] = 1

    def enrol(self, items: Embeddings, sizes: Ints) -> Flags:
        return self.fits(items.pooled(sizes, self.least_speech))

    def test(self, items: Embeddings) -> Flags:
        return self.fits(items)

    def pairs(self, enrol: Flags, test: Flags, models: Ints, tests: Ints) -> Floats:
        return np.any(are_in_case(enrol[models], test[tests]), axis=-1).astype(float)

    def matrix(self, enrol: Flags, test: Flags) -> Floats:
        models, tests = np.indices((len(enrol), len(test)), sparse=True)
        return self.pairs(enrol, test, models, tests)
