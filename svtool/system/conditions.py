"""What a calibration knows of a trial besides its scores: lengths, qualities and channels.

The calibration's offset and scales are linear in these measures, so poor conditions draw a ratio
towards 1 (after Mandasari et al., 2013, who did so for durations).
"""

from dataclasses import dataclass

import numpy as np

from svtool.arrays import Floats
from svtool.system.channel_axes import ChannelAxes
from svtool.system.embeddings import Embeddings
from svtool.system.fusion import Fusion
from svtool.system.population import Cohort, UsualLength

# Measures of each side. A trial has the sum of each over its two sides, and for some their gap.
QUALITIES = ("shortness", "singleness", "snr_db", "log_decay")
COMPARED = ("snr_db", "log_decay")
STANDINGS = ("cohort_mean", "log_distance")
SIDE_MEASURES = (*QUALITIES, *(f"{name}_gap" for name in COMPARED), *STANDINGS, "shared_channel")
# The standings move only the offset. With a say in the scales, they upset the ratios of other
# populations.
OFFSETS_ONLY = tuple(map(SIDE_MEASURES.index, STANDINGS))
LEAST_DECAY_SECONDS = 0.01  # a recording with no speech has none
OUTLYING_SHARE = 0.002  # of the calibration's own recordings, at each limit


@dataclass(frozen=True)
class Gauge:
    """Measures recordings against those that a branch was trained on."""

    cohort: Cohort
    usual_length: UsualLength
    channel_axes: ChannelAxes

    def measure(self, fusion: Fusion, embeddings: Embeddings) -> np.ndarray:
        """A record for each row, with its `QUALITIES`, its `STANDINGS` and its `channel`."""
        channel = self.channel_axes.coordinates(fusion, embeddings.vectors)
        scalars = [(name, float, ()) for name in QUALITIES + STANDINGS]
        measures = np.empty(
            len(embeddings), np.dtype([*scalars, ("channel", "f4", channel.shape[1:])])
        )
        measures["channel"] = channel
        measures["shortness"] = 1 / (1 + embeddings.speech_seconds)
        measures["singleness"] = 1 / embeddings.recordings
        measures["snr_db"] = embeddings.quality["snr_db"]
        measures["log_decay"] = np.log(
            embeddings.quality["decay_seconds"].clip(LEAST_DECAY_SECONDS)
        )
        measures["log_distance"] = self.usual_length.log_ratio(embeddings)
        tests = fusion.prepare(embeddings.vectors, enrolling=False)
        measures["cohort_mean"] = self.cohort.mean_of_best(fusion, tests)
        return measures


def side_information(first: np.ndarray, second: np.ndarray) -> Floats:
    """The `SIDE_MEASURES` of trials between records of `Gauge.measure` that broadcast together."""
    qualities = [first[name] + second[name] for name in QUALITIES]
    gaps = [np.abs(first[name] - second[name]) for name in COMPARED]
    standings = [first[name] + second[name] for name in STANDINGS]
    shared_channel = np.vecdot(first["channel"], second["channel"])
    return np.stack([*qualities, *gaps, *standings, shared_channel], axis=-1)


@dataclass(frozen=True)
class Coverage:
    """The worst recordings that a calibration has seen, but for a few outliers."""

    least_speech_seconds: float
    least_bandwidth_hz: float
    least_snr_db: float
    greatest_decay_seconds: float
    greatest_distance: float

    @classmethod
    def of(cls, embeddings: Embeddings, distances: Floats) -> "Coverage":
        """From the calibration's single recordings."""

        def least(values: Floats) -> float:
            return float(np.quantile(values, OUTLYING_SHARE))

        quality = embeddings.quality
        return cls(
            least(embeddings.speech_seconds),
            least(quality["bandwidth_hz"]),
            least(quality["snr_db"]),
            -least(-quality["decay_seconds"]),
            -least(-distances),
        )

    def outside(self, embeddings: Embeddings, distances: Floats) -> list[list[str]]:
        """For each row, how it compares with all that was seen."""
        quality = embeddings.quality
        is_outside = {
            "shorter": embeddings.speech_seconds < self.least_speech_seconds,
            "narrower in band": quality["bandwidth_hz"] < self.least_bandwidth_hz,
            "noisier": quality["snr_db"] < self.least_snr_db,
            "more reverberant": quality["decay_seconds"] > self.greatest_decay_seconds,
            "further from the training population": distances > self.greatest_distance,
        }
        return [
            [way for way in is_outside if is_outside[way][row]] for row in range(len(embeddings))
        ]


@dataclass(frozen=True)
class MeasuredConditions:
    """The `Conditions` of a branch."""

    gauge: Gauge
    coverage: Coverage

    def measure(self, fusion: Fusion, embeddings: Embeddings) -> np.ndarray:
        return self.gauge.measure(fusion, embeddings)

    def side_information(self, first: np.ndarray, second: np.ndarray) -> Floats:
        return side_information(first, second)

    def distance(self, embeddings: Embeddings) -> Floats:
        return np.exp(self.gauge.usual_length.log_ratio(embeddings))

    def outside(self, embeddings: Embeddings) -> list[list[str]]:
        return self.coverage.outside(embeddings, self.distance(embeddings))
