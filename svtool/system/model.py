"""A system's model: a speech detector, and a branch for each band."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, TypeVar

import numpy as np

from svtool.archives.model_kinds import Accepted
from svtool.arrays import Flags, Floats, Ints
from svtool.errors import SvtoolError, examples
from svtool.frontend.quality_record import QUALITY
from svtool.system.branch import Branch, BranchSide
from svtool.system.cases import Case, are_in_case
from svtool.system.embeddings import Embeddings
from svtool.system.familiar import Familiar
from svtool.system.listener import Heard, Listener
from svtool.system.options import TELEPHONE, WIDE, ListeningSettings

ROWS_PER_BLOCK = 4096  # of a gallery, to prepare at a time

Calibrated = TypeVar("Calibrated", Branch, Case)


@dataclass(frozen=True)
class SystemSide:
    """Enrolments or tests, prepared for each branch of a system.

    Attributes:
        by_band: For the branches that the system has.
        is_narrow: (rows,).
        has_speech: Whether a row has enough to be evidence: (rows,).
        case_fits: As `System.case_fits` gives them.
    """

    by_band: dict[str, BranchSide]
    is_narrow: Flags
    has_speech: Flags
    case_fits: Flags

    def __len__(self) -> int:
        return len(self.has_speech)

    def __getitem__(self, rows: slice | Ints) -> "SystemSide":
        by_band = {band: side[rows] for band, side in self.by_band.items()}
        return SystemSide(
            by_band, self.is_narrow[rows], self.has_speech[rows], self.case_fits[rows]
        )


@dataclass(frozen=True)
class System:
    """A `Scorer` of `Embeddings`, whose scores are natural-log likelihood ratios.

    A trial goes to the telephone branch if either side is narrow-band, or if there is no other. Its
    ratio is held within what that branch's calibration supports, and is 1 if a side has no speech.
    Where a trial is in the conditions of a case, the case's calibration has the last word.

    Attributes:
        listening: The speech detector's settings, and the limits of speech and of bandwidth.
        plan: The text of the plan that trained it.
        familiar: What trained or calibrated it. Those of format versions 1 and 2 do not say.
        cases: What `adapt` has calibrated it for.
    """

    listening: ListeningSettings
    wide: Branch | None = None
    telephone: Branch | None = None
    plan: str = ""
    familiar: Familiar | None = None
    cases: tuple[Case, ...] = ()
    matrix_advantage: ClassVar[float] = 4

    @property
    def branches(self) -> dict[str, Branch]:
        """Those that it has, by band, in the order of their vectors."""
        branches = {WIDE: self.wide, TELEPHONE: self.telephone}
        return {band: branch for band, branch in branches.items() if branch}

    @property
    def dimension(self) -> int:
        return sum(branch.fusion.dimension for branch in self.branches.values())

    @cached_property
    def listener(self) -> Listener:
        wide = self.wide.fusion.frontends if self.wide else None
        telephone = self.telephone.fusion.frontends if self.telephone else None
        return Listener(self.listening, wide, telephone)

    def with_branches(self, branches: dict[str, Branch]) -> "System":
        """The system with these branches in place of its own for the same bands."""
        return replace(
            self,
            wide=branches.get(WIDE, self.wide),
            telephone=branches.get(TELEPHONE, self.telephone),
        )

    def with_cases(self, cases: Sequence[Case]) -> "System":
        """The system with these cases, in place of any that it has for the same bands."""
        by_bands = {case.bands: case for case in (*self.cases, *cases)}
        return replace(self, cases=tuple(by_bands.values()))

    def unbounded(self) -> "System":
        """The system without the bounds on its ratios, at which many scores are equal."""

        def freed(part: Calibrated) -> Calibrated:
            any_ratio = np.array([-np.inf, np.inf])
            return replace(part, calibration=replace(part.calibration, llr_range=any_ratio))

        branches = {band: freed(branch) for band, branch in self.branches.items()}
        return self.with_branches(branches).with_cases([freed(case) for case in self.cases])

    def embed(self, recordings: Sequence[Heard]) -> Embeddings:
        """Embeds what `listener` made of some recordings."""
        analyses = {
            WIDE: [recording.wide for recording in recordings],
            TELEPHONE: [recording.telephone for recording in recordings],
        }
        parts = []
        for band, branch in self.branches.items():
            usable = {row: analysis for row, analysis in enumerate(analyses[band]) if analysis}
            vectors = np.zeros((len(recordings), branch.fusion.dimension), np.float32)
            if usable:
                vectors[list(usable)] = branch.fusion.embed(list(usable.values()))
            parts.append(vectors)
        return Embeddings.of(
            np.hstack(parts),
            np.array([recording.speech_seconds for recording in recordings]),
            np.array([recording.quality for recording in recordings], QUALITY),
        )

    def part_for(self, band: str, embeddings: Embeddings) -> Embeddings:
        """The embeddings with only the vectors of that band's branch."""
        wide_dimension = self.wide.fusion.dimension if self.wide else 0
        columns = slice(wide_dimension) if band == WIDE else slice(wide_dimension, None)
        return replace(embeddings, vectors=embeddings.vectors[:, columns])

    def directions(self, band: str, embeddings: Embeddings) -> Floats:
        """The `VoiceSpace.directions` of each row, in that band's branch."""
        return self.branches[band].voice_space.directions(self.part_for(band, embeddings).vectors)

    def differences_from(self, case: Case, embeddings: Embeddings) -> list[dict[str, Flags]]:
        """The rows' `Profile.differences` from each side of a case."""
        directions = self.directions(self.band_of(any(case.bands)), embeddings)
        is_narrow = self.is_narrow(embeddings)
        return [side.differences(is_narrow, embeddings, directions) for side in case.sides]

    def case_fits(self, embeddings: Embeddings) -> Flags:
        """Whether each row is like the recordings on each side of each case: (rows, cases, 2)."""
        fits = np.zeros((len(embeddings), len(self.cases), 2), bool)
        for index, case in enumerate(self.cases):
            for side, ways in enumerate(self.differences_from(case, embeddings)):
                fits[:, index, side] = ~np.any(list(ways.values()), axis=0)
        return fits & self.has_speech(embeddings)[:, None, None]

    def has_speech(self, embeddings: Embeddings) -> Flags:
        """Which rows have enough to be evidence."""
        return embeddings.speech_seconds >= self.listening.least_speech

    def is_narrow(self, embeddings: Embeddings) -> Flags:
        """Which rows hold speech in no more than a telephone's band."""
        narrow = embeddings.quality["bandwidth_hz"] < self.listening.least_wide_band
        return narrow & self.has_speech(embeddings)

    def require_branch_for(self, narrow: Sequence[str]) -> None:
        """Refuses the narrow-band recordings of these names, unless there is a telephone branch."""
        if len(narrow) and not self.telephone:
            raise SvtoolError(
                f"The speech of {examples(narrow)} is narrow-band, and this system has no telephone "
                "branch.\nTrain it again with `svtool train`, whose default plan builds one."
            )

    def band_of(self, has_narrow_side: bool) -> str:
        """The band whose branch scores such a trial."""
        if has_narrow_side:
            self.require_branch_for(["a recording"])
        return TELEPHONE if has_narrow_side or not self.wide else WIDE

    def _side(self, embeddings: Embeddings, enrolling: bool) -> SystemSide:
        by_band = {
            band: branch.prepare(self.part_for(band, embeddings), enrolling)
            for band, branch in self.branches.items()
        }
        return SystemSide(
            by_band,
            self.is_narrow(embeddings),
            self.has_speech(embeddings),
            self.case_fits(embeddings),
        )

    def enrol(self, items: Embeddings, sizes: Ints) -> SystemSide:
        """A model from each run of recordings."""
        return self._side(items.pooled(sizes, self.listening.least_speech), enrolling=True)

    def test(self, items: Embeddings) -> SystemSide:
        return self._side(items, enrolling=False)

    def routes(
        self, enrol: SystemSide, test: SystemSide, models: Ints, tests: Ints
    ) -> Iterator[tuple[str, Flags]]:
        """Each band that some of these trials need, and which do. Those without speech need none."""
        has_speech = enrol.has_speech[models] & test.has_speech[tests]
        has_narrow_side = enrol.is_narrow[models] | test.is_narrow[tests]
        if not self.wide:
            has_narrow_side[:] = True
        for narrow in (False, True):
            chosen = has_speech & (has_narrow_side == narrow)
            if chosen.any():
                yield self.band_of(narrow), chosen

    def _calibrate_cases(self, in_case: Flags, llrs: Floats, unbounded: Floats) -> None:
        """Gives the trials that are in a case, (..., cases), its ratios in place of a branch's."""
        for index, case in enumerate(self.cases):
            chosen = in_case[..., index]
            unbounded[chosen] = case.calibration.of_ratios(unbounded[chosen])
            llrs[chosen] = case.calibration.bounded(unbounded[chosen])

    def ratios(
        self, enrol: SystemSide, test: SystemSide, models: Ints, tests: Ints
    ) -> tuple[Floats, Floats]:
        """The log-likelihood ratios of these pairs; and the same before they are bounded."""
        llrs, unbounded = np.zeros((2, len(models)))
        for band, chosen in self.routes(enrol, test, models, tests):
            branch = self.branches[band]
            sides = enrol.by_band[band], test.by_band[band]
            unbounded[chosen] = branch.pairs(*sides, models[chosen], tests[chosen])
            llrs[chosen] = branch.calibration.bounded(unbounded[chosen])
        in_case = are_in_case(enrol.case_fits[models], test.case_fits[tests])
        self._calibrate_cases(in_case, llrs, unbounded)
        return llrs, unbounded

    def all_ratios(self, enrol: SystemSide, test: SystemSide) -> tuple[Floats, Floats]:
        """`ratios` of every model against every test: each (models, tests)."""
        llrs, unbounded = np.zeros((2, len(enrol), len(test)))
        models, tests = np.indices((len(enrol), len(test)), sparse=True)
        for band, chosen in self.routes(enrol, test, models, tests):
            branch = self.branches[band]
            unbounded[chosen] = branch.matrix(enrol.by_band[band], test.by_band[band])[chosen]
            llrs[chosen] = branch.calibration.bounded(unbounded[chosen])
        in_case = are_in_case(enrol.case_fits[:, None], test.case_fits[None])
        self._calibrate_cases(in_case, llrs, unbounded)
        return llrs, unbounded

    def pairs(self, enrol: SystemSide, test: SystemSide, models: Ints, tests: Ints) -> Floats:
        llrs, _ = self.ratios(enrol, test, models, tests)
        return llrs

    def matrix(self, enrol: SystemSide, test: SystemSide) -> Floats:
        llrs, _ = self.all_ratios(enrol, test)
        return llrs


SYSTEM: Accepted[System] = Accepted(("system",))
