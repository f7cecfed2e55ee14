"""The `Conditions` of systems that were trained in format 1."""

from dataclasses import dataclass

import numpy as np

from svtool.arrays import Floats
from svtool.backend.calibration import shortness
from svtool.system.embeddings import Embeddings
from svtool.system.fusion import Fusion

MEASURES = np.dtype([("speech_seconds", float), ("degradation", float)])


@dataclass(frozen=True)
class Degradation:
    """Durations, and a linear detector of poor channels.

    Attributes:
        weights: Of [vector, 1], for the log-odds that a recording is degraded: (dimension + 1,).
        greatest_shortness: Of any trial in the calibration.
    """

    weights: Floats
    greatest_shortness: float

    def measure(self, fusion: Fusion, embeddings: Embeddings) -> np.ndarray:
        log_odds = embeddings.vectors @ self.weights[:-1] + self.weights[-1]
        measures = np.empty(len(embeddings), MEASURES)
        measures["speech_seconds"] = embeddings.speech_seconds
        measures["degradation"] = (1 + np.tanh(log_odds / 2)) / 2
        return measures

    def side_information(self, first: np.ndarray, second: np.ndarray) -> Floats:
        """How short a pair is, and whether either side or both are degraded: (..., 3)."""
        short = shortness(first["speech_seconds"], second["speech_seconds"])
        either = np.maximum(first["degradation"], second["degradation"])
        return np.stack([short, either, first["degradation"] * second["degradation"]], axis=-1)

    def distance(self, embeddings: Embeddings) -> None:
        """These systems kept nothing of their training population."""

    def outside(self, embeddings: Embeddings) -> list[list[str]]:
        seconds = embeddings.speech_seconds
        too_short = shortness(seconds, seconds) > self.greatest_shortness
        return [["shorter"] if short else [] for short in too_short]
