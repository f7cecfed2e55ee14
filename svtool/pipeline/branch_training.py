"""Training one branch of a system: its members, their scorers, and the calibration."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from svtool.archives.header import Header
from svtool.archives.models import ModelFile
from svtool.archives.reader import open_archive
from svtool.archives.writer import ArchiveWriter, writing_archive
from svtool.arrays import keyed_random
from svtool.compute.processes import process_map
from svtool.compute.progress import progress
from svtool.corpus.data import Utterance
from svtool.corpus.signal import Signal
from svtool.embedders.embedder import Embedder
from svtool.errors import UnusableAudio
from svtool.frontend.augment import Copy
from svtool.frontend.options import FrontendOptions
from svtool.frontend.quality_record import QUALITY
from svtool.pipeline import members as member_training
from svtool.pipeline.audio_reader import in_batches
from svtool.pipeline.augmentation import augmenter_of, perturbed
from svtool.pipeline.embedding import batch_bytes
from svtool.pipeline.extraction import (
    Analysed,
    analyse_with_copies,
    append_features,
    features_header,
    features_of,
    table_of,
)
from svtool.pipeline.members import MemberTraining, NetworkMember
from svtool.pipeline.options import SystemTraining, Training
from svtool.pipeline.training_data import TrainingData, in_pieces
from svtool.pipeline.workspace import Workspace, is_kept
from svtool.system import holdout
from svtool.system.analysis import Analysis, Frontends
from svtool.system.branch import Branch
from svtool.system.calibrating import ScoredTrials, calibrated, score_held_out
from svtool.system.copies import CopyPlanner, Role, network_copies
from svtool.system.examples import Examples
from svtool.system.fitting import Fitted, fit_branch
from svtool.system.held_out_trials import FoldTrials
from svtool.system.listener import quality_of
from svtool.system.plan import BandPlan, Plan

log = logging.getLogger(__name__)

LEAST_SAMPLED_COMPONENTS = 128  # a smaller UBM gets as much audio as one of this size


@dataclass(frozen=True)
class TrainedBranch:
    """A branch, with what it was trained on and the held-out trials that calibrated it."""

    branch: Branch
    examples: Examples
    held_out: Sequence[ScoredTrials]
    held_out_speakers: int


@dataclass(frozen=True)
class BranchTrainer:
    """Trains one branch. What a killed run finished is taken from the workspace.

    Attributes:
        rate: At which copies are made. For the telephone branch that removes the rest of the band.
        workspace: Of this branch alone.
    """

    data: TrainingData
    plan: Plan
    band: BandPlan
    rate: int
    options: SystemTraining
    workspace: Workspace

    def train(self, extractors: Sequence[ModelFile[Embedder]], with_planned: bool) -> TrainedBranch:
        """Trains and calibrates round the user's own extractors, the plan's members, or both."""
        settings, seed = self.plan.calibration, self.options.seed
        members = self._planned_members() if with_planned and self.band.members else []
        members += self._given_members(extractors)
        folds = holdout.held_out_folds(self.data.utterances, settings, seed)
        examples = self._summarise(members, folds)
        held_out: list[ScoredTrials] = []
        for number, fold in enumerate(folds, 1):
            log.info(
                "  Training without %d speakers, to calibrate on them (%d of %d)",
                len(fold),
                number,
                len(folds),
            )
            fitted = self._fit(members, examples, f"fold{number}", fold)
            trials = FoldTrials(
                examples, fold, settings.tested_per_speaker, keyed_random(seed, number)
            )
            held_out += [score_held_out(fitted, kind) for kind in trials(self.band.has_calls)]
        log.info("  Training on all speakers")
        fitted = self._fit(members, examples, member_training.FINAL, held_out=set())
        speakers = sum(map(len, folds))
        return TrainedBranch(
            calibrated(fitted, held_out, speakers, settings), examples, held_out, speakers
        )

    @cached_property
    def _planner(self) -> CopyPlanner:
        return CopyPlanner(self.plan, self.band, self.data.speech_seconds, self.options.seed)

    def _analysed(
        self,
        utterances: Sequence[Utterance],
        frontends: Iterable[FrontendOptions],
        copies: Callable[[Utterance], Iterable[Copy]],
    ) -> Iterator[list[Analysed]]:
        """Batches of the recordings' speech and of its copies, with their features and quality."""
        analyser = Frontends(frontends)
        augmenter = augmenter_of(self.options, self.rate, self.band.channels)
        augmenter = replace(augmenter, harsh_settings=self.band.harsh_channels)

        def analyse(speech: Signal) -> Analysis:
            return replace(analyser.analyse(speech), quality=quality_of(speech))

        def with_copies(utterance: Utterance) -> list[Analysed] | UnusableAudio:
            speech = self.data.surveys[utterance.id].speech.signal().at(self.rate)
            versions = perturbed(augmenter, speech, copies(utterance))
            try:
                return analyse_with_copies(analyse, utterance, speech, versions)
            except UnusableAudio as reason:
                return reason

        def usable() -> Iterator[Analysed]:
            outcomes = progress(process_map(with_copies, utterances), "features", len(utterances))
            for utterance, outcome in zip(utterances, outcomes, strict=True):
                if isinstance(outcome, UnusableAudio):
                    self.data.reader.skip(utterance.id, f"{utterance.audio.location}: {outcome}")
                else:
                    yield from outcome

        return in_batches(usable(), batch_bytes(self.options))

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

    def _given_members(self, extractors: Sequence[ModelFile[Embedder]]) -> list[MemberTraining]:
        names = [name for each in self.data.utterances for name in (each.speaker, each.id)]
        run = self.options.part(Training, subset=None)
        return [
            member_training.given_member(
                file,
                self.plan.extractor_vectors,
                names,
                self.workspace.folder / f"extractor-{index}",
                run,
            )
            for index, file in enumerate(extractors)
        ]

    def _planned_members(self) -> list[MemberTraining]:
        plans = self.band.members
        folders = [self.workspace.folder / f"member-{index}" for index in range(len(plans))]
        run = self.options.part(Training, subset=None)
        if not all(map(is_kept, map(member_training.aligner_path, plans, folders))):
            log.info("  Training a UBM for each member: %s", ", ".join(plan.name for plan in plans))
            self._write_sample_of_features()
            for index, (plan, folder) in enumerate(zip(plans, folders, strict=True)):
                feats = self.workspace.scratch("feats", index)
                member_training.train_aligner(plan, feats, folder, run)
                feats.unlink()
        return [
            member_training.planned_member(plan, self.plan.examples, folder, run)
            for plan, folder in zip(plans, folders, strict=True)
        ]

    def _write_sample_of_features(self) -> None:
        """Each planned member's features of a few recordings, and of one perturbed copy of each."""

        def one_copy(utterance: Utterance) -> list[Copy]:
            rng = keyed_random(self.options.seed, "sample", utterance.id)
            return [
                self._planner.perturbed(utterance, 1 + int(rng.integers(self.plan.sizes.copies)))
            ]

        smallest = min(plan.ubm.components for plan in self.band.members)
        components = max(smallest, LEAST_SAMPLED_COMPONENTS)
        seconds = self.plan.examples.ubm_seconds_per_component * components
        frontends = [plan.frontend for plan in self.band.members]
        headers = [features_header(self.options, frontend) for frontend in frontends]
        sample = self.data.sample(seconds, self.options.seed)
        with self._writing("feats", headers) as writers:
            for batch in self._analysed(sample, frontends, one_copy):
                for index, writer in enumerate(writers):
                    append_features(writer, batch, index)

    def _wanted_examples(
        self, members: Sequence[MemberTraining], folds: Sequence[set[str]]
    ) -> tuple[Sequence[Utterance], dict[str, dict[Copy, Role]], set[str]]:
        """The recordings to read, their copies, and the ids of those that every member hears."""
        utterances = self.data.utterances
        planned = self._planner.all_copies(utterances, folds)
        are_networks = [isinstance(member, NetworkMember) for member in members]
        common, common_copies = utterances, planned
        if any(are_networks):
            common = self._planner.for_network(utterances)
            common_copies = {each.id: network_copies(planned[each.id]) for each in common}
        common_ids = {each.id for each in common}
        common_ids |= {copy.id for copies in common_copies.values() for copy in copies}
        if all(are_networks):
            return common, common_copies, common_ids
        return utterances, planned, common_ids

    def _summarise(self, members: Sequence[MemberTraining], folds: Sequence[set[str]]) -> Examples:
        """Goes once through all the recordings and their copies."""
        utterances, planned, common_ids = self._wanted_examples(members, folds)
        log.info("  Analysing %s recordings and their perturbed copies", f"{len(utterances):,}")
        frontends = [member.frontend for member in members]
        roles, channels, qualities, is_common = {}, {}, {}, {}  # by the example's id
        with self._writing("summary", [member.summary_header for member in members]) as writers:
            for batch in self._analysed(
                utterances, frontends, lambda each: planned.get(each.id, ())
            ):
                pieces = [
                    piece
                    for whole in batch
                    for piece in in_pieces(whole, self.plan.examples, self.options.seed)
                ]
                for piece in pieces:
                    name, copy = piece.row.id, piece.copy
                    roles[name] = planned[piece.row.source][copy] if copy else Role.RECORDED
                    channels[name] = copy.channel if copy and copy.channel else ""
                    qualities[name] = piece.analysis.quality
                    is_common[name] = (copy.id if copy else piece.row.source) in common_ids
                are_common = np.array([is_common[piece.row.id] for piece in pieces])
                for index, (member, writer) in enumerate(zip(members, writers, strict=True)):
                    features = features_of(pieces, index)
                    member.summarise(writer, table_of(pieces), features, are_common)
        table = open_archive(self.workspace.scratch("summary", 0)).utterances
        return Examples(
            table,
            np.array([roles[name] for name in table.ids]),
            np.array([channels[name] for name in table.ids], object),
            np.array([qualities[name] for name in table.ids], QUALITY),
            np.array([is_common[name] for name in table.ids]),
            utterances,
        )

    def _fit(
        self,
        members: Sequence[MemberTraining],
        examples: Examples,
        name: str,
        held_out: set[str],
    ) -> Fitted:
        """The branch as it is without these speakers."""
        rows, needed = examples.training_rows(held_out), examples.needed_rows(held_out)
        embedded = [
            member_training.fit_member(
                member,
                open_archive(self.workspace.scratch("summary", index)),
                rows,
                needed,
                name,
                self.plan.examples.longest_vector,
            )
            for index, member in enumerate(members)
        ]
        return fit_branch(embedded, examples, rows, self.plan, self.options.seed)
