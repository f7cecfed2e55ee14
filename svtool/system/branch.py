"""A branch of a system: embedders, their scorers and a calibration, for one band."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from svtool.arrays import Floats, Ints
from svtool.backend.calibration import Calibration
from svtool.evaluation.validation import Validation
from svtool.system.embeddings import Embeddings
from svtool.system.fusion import Fusion, FusionSide
from svtool.system.voice_space import VoiceSpace


class Conditions(Protocol):
    """What a branch's calibration knows of a trial besides its scores."""

    def measure(self, fusion: Fusion, embeddings: Embeddings) -> np.ndarray:
        """A record of named measures for each row."""

    def side_information(self, first: np.ndarray, second: np.ndarray) -> Floats:
        """Of the trials between records that broadcast together: (..., side measures)."""

    def distance(self, embeddings: Embeddings) -> Floats | None:
        """How far each row lies from the training population, if it can tell. 1 is usual."""

    def outside(self, embeddings: Embeddings) -> list[list[str]]:
        """For each row, the ways in which it is unlike any recording in the calibration."""


@dataclass(frozen=True)
class BranchSide:
    """Enrolments or tests, prepared for a branch, with `Conditions.measure` of each."""

    prepared: FusionSide
    measures: np.ndarray

    def __len__(self) -> int:
        return len(self.measures)

    def __getitem__(self, rows: slice | Ints) -> "BranchSide":
        return BranchSide(self.prepared[rows], self.measures[rows])


@dataclass(frozen=True)
class Branch:
    """Gives natural-log likelihood ratios, which are not yet bounded, of its own embeddings.

    Attributes:
        validation: On the held-out trials that calibrated it, unless its back ends have changed.
    """

    fusion: Fusion
    conditions: Conditions
    calibration: Calibration
    validation: Validation | None = None

    @cached_property
    def voice_space(self) -> VoiceSpace:
        return VoiceSpace.of(self.fusion)

    def prepare(self, embeddings: Embeddings, enrolling: bool) -> BranchSide:
        """Each row as an enrolment of its own, or as a test."""
        prepared = self.fusion.prepare(embeddings.vectors, enrolling)
        return BranchSide(prepared, self.conditions.measure(self.fusion, embeddings))

    def pairs(self, enrol: BranchSide, test: BranchSide, models: Ints, tests: Ints) -> Floats:
        """The ratio of `enrol[models[i]]` against `test[tests[i]]`, for each i."""
        scores = self.fusion.pairs(enrol.prepared, test.prepared, models, tests)
        side = self.conditions.side_information(enrol.measures[models], test.measures[tests])
        return self.calibration(scores, side)

    def matrix(self, enrol: BranchSide, test: BranchSide) -> Floats:
        """The ratio of every enrolment against every test."""
        scores = self.fusion.matrix(enrol.prepared, test.prepared)
        side = self.conditions.side_information(enrol.measures[:, None], test.measures[None])
        return self.calibration(scores, side)
