"""Running a plan: from labelled recordings to a calibrated system."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from svtool.archives.hdf5 import Header
from svtool.archives.reader import open_archive
from svtool.archives.writer import ArchiveWriter, writing_archive
from svtool.arrays import keyed_random
from svtool.corpus.data import Utterance
from svtool.frontend.options import FrontendOptions
from svtool.paths import PathLike
from svtool.pipeline import members as member_training
from svtool.pipeline.augmentation import Augmentation
from svtool.pipeline.embedding import batch_bytes
from svtool.pipeline.extraction import (
    FeatureReader,
    append_features,
    features_header,
    features_of,
    table_of,
)
from svtool.pipeline.members import MemberTraining
from svtool.pipeline.options import SystemTraining, Training
from svtool.pipeline.training_data import TrainingData, in_pieces
from svtool.pipeline.workspace import Workspace
from svtool.system import fitting, holdout
from svtool.system.analysis import Frontends
from svtool.system.embeddings import Embeddings
from svtool.system.examples import Examples
from svtool.system.model import System
from svtool.system.plan import Plan

log = logging.getLogger(__name__)

LEAST_SAMPLED_COMPONENTS = 128  # a smaller UBM gets as much audio as one of this size


@contextmanager
def _without_iterations() -> Iterator[None]:
    """Dozens of models are trained, and their iterations would bury the few lines that matter."""
    loggers = [
        logging.getLogger(f"svtool.{name}") for name in ("compute.em", "backend.plda_training")
    ]
    for logger in loggers:
        logger.setLevel(logging.WARNING)
    try:
        yield
    finally:
        for logger in loggers:
            logger.setLevel(logging.NOTSET)


@dataclass(frozen=True)
class SystemTrainer:
    """Trains one system. What a killed run finished is taken from the workspace."""

    data: TrainingData
    plan: Plan
    options: SystemTraining
    workspace: Workspace

    def train(self, extractors: Sequence[PathLike] = ()) -> tuple[System, dict[str, Any]]:
        """Trains and calibrates.

        Args:
            extractors: The user's own models, in place of the plan's members.

        Returns:
            The system, and the errors to expect of it with the sizes of its data.
        """
        with _without_iterations():
            members = self._given_members(extractors) or self._planned_members()
            examples, skipped = self._summarise(members)
            originals = examples.originals()
            self.data.require_enough(originals)
            folds = holdout.held_out_folds(originals, self.plan.calibration, self.options.seed)
            held_out = self._score_folds(members, examples, folds)
            log.info("Training on all speakers")
            system, _ = self._fit(members, examples, member_training.FINAL, held_out=set())
        system = fitting.calibrated(system, held_out, self.plan.calibration)
        return system, fitting.expected_errors(system, held_out) | {
            "held_out_speakers": sum(map(len, folds)),
            "held_out_targets": int(held_out.targets[held_out.perturbed_sides == 0].sum()),
            "speakers": len({utterance.speaker for utterance in originals}),
            "speech_hours": float(examples.table.durations[~examples.is_augmented].sum() / 3600),
            "skipped": skipped,
        }

    def _reader(
        self, frontends: Iterable[FrontendOptions], copies: Callable[[Utterance], Iterable[int]]
    ) -> FeatureReader:
        analyser = Frontends(frontends)
        augmentation = Augmentation.of(self.options, analyser.rate, copies)
        total = len(self.data.utterances)
        return FeatureReader(analyser, self.options, self.data.path, total, augmentation)

    @contextmanager
    def _writing(self, name: str, headers: Sequence[Header]) -> Iterator[list[ArchiveWriter]]:
        """A scratch archive for each member."""
        with ExitStack() as stack:
            yield [
                stack.enter_context(
                    writing_archive(self.workspace.scratch(name, index), header, durable=False)
                )
                for index, header in enumerate(headers)
            ]

    def _given_members(self, extractors: Sequence[PathLike]) -> list[MemberTraining]:
        names = [name for each in self.data.utterances for name in (each.speaker, each.id)]
        run = self.options.part(Training, subset=None)
        return [
            member_training.given_member(
                path,
                self.plan.extractor_vectors,
                names,
                self.workspace.folder / f"member-{index}",
                run,
            )
            for index, path in enumerate(extractors)
        ]

    def _planned_members(self) -> list[MemberTraining]:
        plans = self.plan.members
        folders = [self.workspace.folder / f"member-{index}" for index in range(len(plans))]
        run = self.options.part(Training, subset=None)
        if not all(map(Path.exists, map(member_training.aligner_path, plans, folders))):
            log.info("Training a UBM for each member: %s", ", ".join(plan.name for plan in plans))
            self._write_sample_of_features()
            for index, (plan, folder) in enumerate(zip(plans, folders, strict=True)):
                feats = self.workspace.scratch("feats", index)
                member_training.train_aligner(plan, feats, folder, run)
                feats.unlink()
        return [
            member_training.planned_member(plan, folder, run)
            for plan, folder in zip(plans, folders, strict=True)
        ]

    def _write_sample_of_features(self) -> None:
        """Each planned member's features of a few recordings, and of one perturbed copy of each."""

        def one_copy(utterance: Utterance) -> list[int]:
            return [1 + int(keyed_random(0, utterance.id).integers(self.plan.sizes.copies))]

        smallest = min(plan.ubm.components for plan in self.plan.members)
        components = max(smallest, LEAST_SAMPLED_COMPONENTS)
        seconds = self.plan.examples.ubm_seconds_per_component * components
        frontends = [plan.frontend for plan in self.plan.members]
        headers = [features_header(self.options, frontend) for frontend in frontends]
        sample = self.data.sample(seconds, self.options.seed)
        with self._writing("feats", headers) as writers:
            for batch in self._reader(frontends, one_copy).batches(sample, "features"):
                for index, writer in enumerate(writers):
                    append_features(writer, batch, index)

    def _summarise(self, members: Sequence[MemberTraining]) -> tuple[Examples, int]:
        """Goes once through all the audio. Returns the examples, and how many recordings it skipped."""
        utterances, settings = self.data.utterances, self.plan.examples
        chosen = holdout.spread_over_sessions(utterances, settings.perturbed_per_speaker)
        places = {utterance.audio for utterance in chosen}

        def copies(utterance: Utterance) -> Iterable[int]:
            # --channel may have given it a channel that its list does not name.
            if places.isdisjoint([utterance.audio, replace(utterance.audio, channel=None)]):
                return ()
            return range(1, self.plan.sizes.copies + 1)

        log.info("Aligning %s recordings and their perturbed copies", f"{len(utterances):,}")
        reader = self._reader((member.frontend for member in members), copies)
        augmented: set[str] = set()
        with self._writing("summary", [member.summary_header for member in members]) as writers:
            for batch in reader.batches(utterances, "aligning", batch_bytes(self.options)):
                pieces = [
                    p for whole in batch for p in in_pieces(whole, settings, self.options.seed)
                ]
                augmented.update(piece.row.id for piece in pieces if piece.is_augmented)
                for index, (member, writer) in enumerate(zip(members, writers, strict=True)):
                    member.summarise(writer, table_of(pieces), features_of(pieces, index))
        reader.report_rates()
        table = open_archive(self.workspace.scratch("summary", 0)).utterances
        is_augmented = np.array([name in augmented for name in table.ids])
        return Examples(table, is_augmented, utterances), len(reader.skipped)

    def _fit(
        self, members: Sequence[MemberTraining], examples: Examples, name: str, held_out: set[str]
    ) -> tuple[System, Embeddings]:
        """An uncalibrated system that has not heard these speakers, and its embedding of every example."""
        rows = examples.rows_without(held_out)
        embedded = [
            member_training.fit_member(
                member,
                self.workspace.scratch("summary", index),
                rows,
                name,
                self.plan.examples.longest_vector,
                self.options.seed,
            )
            for index, member in enumerate(members)
        ]
        vectors = np.hstack([member.vectors for member in embedded])
        system = fitting.assemble(embedded, examples, rows, self.plan)
        return system, Embeddings(vectors, examples.table.durations)

    def _score_folds(
        self, members: Sequence[MemberTraining], examples: Examples, folds: Sequence[set[str]]
    ) -> fitting.HeldOutScores:
        parts = []
        for number, fold in enumerate(folds, 1):
            log.info(
                "Training without %d speakers, to calibrate on them (%d of %d)",
                len(fold),
                number,
                len(folds),
            )
            system, embeddings = self._fit(members, examples, f"fold{number}", fold)
            parts.append(
                fitting.score_held_out(
                    system, embeddings, examples, fold, self.plan.calibration, self.options.seed
                )
            )
        return fitting.HeldOutScores.join(parts)
