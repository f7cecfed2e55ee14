"""Running a back end on files: scoring a trial list, or ranking a closed set of speakers."""

import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from svtool.archives.heard import has_heard
from svtool.archives.models import ModelFile
from svtool.archives.utterances import UNLABELLED
from svtool.arrays import Flags, Floats, Ints, Strings
from svtool.backend.normalisation import Cohort, Normalised
from svtool.backend.scorer import Prepared, Scorer, Side
from svtool.backend.scoring import best_models, score_trials
from svtool.compute.memory import require_memory
from svtool.corpus.trials import Trials
from svtool.errors import SvtoolError, examples
from svtool.paths import PathLike
from svtool.pipeline import flattery
from svtool.pipeline.model_sources import Models, ModelSources
from svtool.pipeline.options import ScoringOptions
from svtool.pipeline.scoring_inputs import InputRequest, ScoringInput

if TYPE_CHECKING:
    from svtool.system.familiar import Familiar

log = logging.getLogger(__name__)

Items = TypeVar("Items")
RawOrNormalised = TypeVar("RawOrNormalised", bound=Prepared)


def _zero_without_evidence(scores: Floats, trials: Trials, has_evidence: Flags) -> None:
    empty = np.flatnonzero(~has_evidence)
    if len(empty):
        scores[empty] = 0
        log.warning(
            "%s trials have a side with too little speech, and get a log-likelihood ratio of 0: %s.",
            f"{len(empty):,}",
            examples(map(trials.name, empty)),
        )


def _report_unadapted(outside: Ints, trials: Trials) -> None:
    if len(outside):
        log.warning(
            "%s of %s trials are not in the conditions that the system was adapted to, and get its "
            "general calibration: %s.",
            f"{len(outside):,}",
            f"{len(trials):,}",
            examples(map(trials.name, outside)),
        )


class Scored(NamedTuple):
    """The scores of some trials, (trials,), and the marks of `flattery` that they earn."""

    scores: Floats
    marks: dict[str, bool]


class BackEnd(Protocol):
    """A back end as a command sees it, whatever items its scorer takes."""

    @property
    def file(self) -> ModelFile[object]:
        """The model's file."""

    def score(self, test_path: PathLike, trials: Trials, named_in: PathLike) -> Scored:
        """The score of each trial.

        Args:
            test_path: The tests, and the enrolments unless there is an --enrol.
            trials: The trials.
            named_in: The file that lists them, for errors.
        """

    def rank(self, test_path: PathLike, top: int) -> dict[str, Strings]:
        """For each test's id, the names of its `top` models, best first."""


@dataclass(frozen=True)
class LoadedBackEnd(Generic[Items, Side]):
    """A `BackEnd` made of a scorer and the function that opens its kind of input.

    Attributes:
        file: The model's file.
        scorer: Gives the raw scores.
        open_input: Opens enrolments, tests or a cohort as the scorer's items.
        options: The command's options.
        stored_models: The models that the back end itself holds, if it has any.
        least_speech: For a system, the seconds below which an utterance is no evidence.
        unbounded: For a scorer that bounds its scores, one that does not. It ranks, and is normalised.
        familiar: For a system, what trained or calibrated it.
        in_some_case: For an adapted system, tells the trials that it was adapted for.
    """

    file: ModelFile[object]
    scorer: Scorer[Items, Side]
    open_input: Callable[[InputRequest], ScoringInput[Items]]
    options: ScoringOptions
    stored_models: Models[Items] | None = None
    least_speech: float | None = None
    unbounded: Scorer[Items, Side] | None = None
    familiar: "Familiar | None" = None
    in_some_case: Scorer[Items, Flags] | None = None

    def score(self, test_path: PathLike, trials: Trials, named_in: PathLike) -> Scored:
        """The score of each trial, normalised if there is a --norm."""
        sources, tests = self._open_sides(test_path, trials)
        models = sources.named(trials.enrol_ids, named_in)
        tested_rows = tests.rows_of(trials.test_ids, named_in)
        test_rows = tested_rows[trials.test]
        budget = self.options.memory_bytes
        if self.options.enrol_map:
            rows = self._rows_among_enrolments(sources, tests)[test_rows]
            own = np.flatnonzero(flattery.are_in_own_model(models.groups, trials.enrol, rows))
            if len(own):
                shown = examples(map(trials.name, own))
                raise flattery.own_model_error(len(own), shown, self.options.enrol_map)

        def score_by(scorer: Scorer[Items, RawOrNormalised]) -> Floats:
            return score_trials(
                scorer, models.loader, models.groups, tests.loader, trials.enrol, test_rows, budget
            )

        norm = self.options.norm
        scores = score_by(self._normalised(norm)) if norm else score_by(self.scorer)
        if self.least_speech is not None:
            enough = sources.utterances.table.durations >= self.least_speech
            usable_models = np.array([enough[group].any() for group in models.groups])
            usable_tests = tests.table.durations[test_rows] >= self.least_speech
            _zero_without_evidence(scores, trials, usable_models[trials.enrol] & usable_tests)
        if self.in_some_case:
            _report_unadapted(np.flatnonzero(score_by(self.in_some_case) == 0), trials)
        used = [(tests, tested_rows)]
        if models.loader is sources.utterances.loader:
            used.append((sources.utterances, np.concatenate(models.groups)))
        return Scored(scores, self._marks(used))

    def _rows_among_enrolments(
        self, sources: ModelSources[Items], tests: ScoringInput[Items]
    ) -> Ints:
        enrolments = sources.utterances
        is_one_input = enrolments is tests or (
            os.path.samefile(enrolments.path, tests.path)
            and len(enrolments.table) == len(tests.table)
        )
        return flattery.rows_among(tests.table, enrolments.table, is_one_input)

    def _marks(self, used: Sequence[tuple[ScoringInput[Items], Ints]]) -> dict[str, bool]:
        """For trials among these rows of these inputs."""
        speakers = {name for side, rows in used for name in side.table.speakers[rows]} - {
            UNLABELLED
        }
        if not self.familiar:
            # An SVM that holds its speakers is meant to be tested on them.
            return flattery.marks_for(
                False, not self.stored_models and has_heard(self.file.header, speakers)
            )
        has_recordings = any(
            self.familiar.has_recordings(side.recordings[rows]).any()
            for side, rows in used
            if side.recordings is not None
        )
        return flattery.marks_for(has_recordings, bool(self.familiar.has_speakers(speakers).any()))

    def rank(self, test_path: PathLike, top: int) -> dict[str, Strings]:
        """For each test's id, the names of its `top` models of the closed set, best first."""
        sources, tests = self._open_sides(test_path, None)
        models = sources.closed_set()
        if not sources.stored:
            rows = self._rows_among_enrolments(sources, tests)
            own = tests.table.ids[np.isin(rows, np.concatenate(models.groups))]
            if len(own):
                log.warning(
                    "%d tests are among the enrolments, so the accuracy is too good: %s.",
                    len(own),
                    examples(own),
                )
        budget = self.options.memory_bytes

        def rank_by(scorer: Scorer[Items, RawOrNormalised]) -> dict[str, Strings]:
            best, _ = best_models(scorer, models.loader, models.groups, tests.loader, top, budget)
            best_names = np.array(models.names, object)[best]
            return dict(zip(tests.table.ids, best_names, strict=True))

        if self.options.norm:
            return rank_by(self._normalised(self.options.norm))
        return rank_by(self.unbounded or self.scorer)

    def _open_sides(
        self, test_path: PathLike, trials: Trials | None
    ) -> tuple[ModelSources[Items], ScoringInput[Items]]:
        """Opens what the models may come from, and the tests. Trials say which ids are needed."""
        options = self.options
        test_ids = trials.test_ids if trials else None
        # With a map, the trials name models, which are not utterances.
        enrol_ids = trials.enrol_ids if trials and not options.enrol_map else None
        if options.enrol:
            tests = self.open_input(InputRequest(test_path, options, test_ids))
            enrolments = self._open_whole(options.enrol, enrol_ids)
        else:
            needed_ids = [*enrol_ids, *test_ids] if enrol_ids and test_ids else None
            tests = self.open_input(InputRequest(test_path, options, needed_ids))
            enrolments = tests
        stored = None if options.enrol or options.enrol_map else self.stored_models
        return ModelSources(self.file.path, stored, enrolments, options), tests

    def _open_whole(
        self, path: PathLike, needed_ids: Sequence[str] | None = None
    ) -> ScoringInput[Items]:
        """Opens an input without --subset, which narrows only the tests' file."""
        return self.open_input(InputRequest(path, replace(self.options, subset=None), needed_ids))

    def _open_cohort(self, path: PathLike) -> Cohort[Items]:
        cohort = self._open_whole(path)
        table = cohort.table
        if len(table) < 2:
            raise SvtoolError(f"A cohort needs many utterances, and {path} has one.")
        # A cohort stays in memory once prepared, at about half the cost of preparing it.
        require_memory(cohort.loader.costs.sum() / 2, f"The cohort {path}", "Use a smaller one.")
        speakers = np.where(table.speakers == UNLABELLED, table.ids, table.speakers)
        return Cohort(cohort.loader, speakers)

    def _normalised(self, norm: str) -> Normalised[Items, Side]:
        z_path, t_path = self.options.cohorts
        z_cohort = None if z_path is None else self._open_cohort(z_path)
        t_cohort = None if t_path is None else self._open_cohort(t_path)
        budget = self.options.memory_bytes / 2
        scorer = self.unbounded or self.scorer
        return Normalised(scorer, norm, z_cohort, t_cohort, self.options.cohort_top, budget)
