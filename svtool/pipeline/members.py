"""Training a system's members, by the stages that train a UBM and a TVM."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from svtool.archives.model_kinds import (
    TVM,
    UBM,
)
from svtool.archives.models import load_model
from svtool.archives.reader import open_archive
from svtool.archives.statistics import append_statistics
from svtool.archives.utterances import Utterances
from svtool.archives.writer import writing_archive
from svtool.arrays import Floats, keyed_random
from svtool.commands.extract_vectors import VectorOptions, extract_vectors
from svtool.commands.train import TrainOptions
from svtool.commands.train_tvm import TvmOptions, train_tvm
from svtool.commands.train_ubm import UbmOptions, train_ubm
from svtool.compute.threads import write_behind
from svtool.corpus import lists
from svtool.corpus.data import Utterance
from svtool.models.alignment import collect_statistics
from svtool.output import write_text
from svtool.pipeline.extraction import Extractor
from svtool.pipeline.features import append_features, features_header
from svtool.pipeline.workspace import Workspace
from svtool.system import design, fitting, holdout
from svtool.system.fusion import PRUNE, System

log = logging.getLogger(__name__)


UBM_SECONDS_PER_COMPONENT = 10  # of recordings, each also with one perturbed copy
LONGEST_EXAMPLE = 40  # seconds of speech; longer recordings are cut
PIECE_SECONDS = (3, 30)
BATCH_BYTES = 1 << 26


def _in_pieces(
    table: Utterances, features: list[list[Floats]], seed: int
) -> tuple[Utterances, list[list[Floats]]]:
    """Cuts long recordings into examples of mixed lengths, like those that the system will meet."""
    rows, pieces = [], [list[Floats]() for _ in features]
    for at, seconds in enumerate(table.durations):
        shares = np.ones(1)
        if seconds > LONGEST_EXAMPLE:
            rng = keyed_random(seed, table.ids[at])
            shortest, longest = np.log(PIECE_SECONDS)
            shares = np.exp(
                rng.uniform(shortest, longest, int(seconds / np.exp((shortest + longest) / 2)))
            )
        shares /= shares.sum()
        for k, share in enumerate(shares):
            name = table.ids[at] + f"@{k:04}" * (len(shares) > 1)
            rows.append(
                (
                    name,
                    table.speakers[at],
                    seconds * share,
                    table.sources[at],
                    table.source_speakers[at],
                )
            )
        for own, cut in zip(features, pieces, strict=True):
            cut += np.split(own[at], (np.cumsum(shares)[:-1] * len(own[at])).astype(int))
    return Utterances.of_rows(rows), pieces


@dataclass(frozen=True)
class MemberTrainer:
    """The members' models, as files in the workspace. One that a killed run finished is kept."""

    utterances: Sequence[Utterance]
    extractor: Extractor
    sizes: design.Sizes
    options: TrainOptions
    space: Workspace

    def _model(self, name: str, member: int) -> Path:
        return self.space.folder / f"{name}-{member}.h5"

    @property
    def _members(self) -> range:
        return range(len(self.extractor.frontends))

    def train_ubms(self, durations: Floats) -> None:
        if all(self._model("ubm", member).exists() for member in self._members):
            return
        log.info("Training a UBM for each of %d front ends", len(self._members))
        # Speakers take turns, so that those with many recordings do not fill the sample.
        turns = {
            u.id: n
            for n in (16, 8, 4, 2, 1)
            for u in holdout.spread_over_sessions(self.utterances, n)
        }
        order = np.lexsort(
            (
                keyed_random(self.options.seed).random(len(durations)),
                np.array([turns.get(u.id, 99) for u in self.utterances]),
            )
        )
        count = np.searchsorted(
            np.cumsum(durations[order].clip(max=30)),
            UBM_SECONDS_PER_COMPONENT * max(self.sizes.components, 128),
        )
        sample = [self.utterances[at] for at in np.sort(order[: count + 1])]
        extractor = replace(
            self.extractor,
            copies=lambda u: [1 + int(keyed_random(0, u.id).integers(self.sizes.copies))],
            rates=Counter(),
        )
        with ExitStack() as stack:
            headers = [
                features_header(self.options, frontend.options) for frontend in extractor.frontends
            ]
            writers = [
                stack.enter_context(
                    writing_archive(self.space.scratch("feats", m), headers[m], False)
                )
                for m in self._members
            ]
            for table, features in extractor.batches(sample, "features"):
                for writer, own in zip(writers, features, strict=True):
                    append_features(writer, table, own)
        for member in self._members:
            feats = self.space.scratch("feats", member)
            train_ubm(
                feats,
                self._model("ubm", member),
                self.options.part(
                    UbmOptions, subset=None, components=self.sizes.of(member).components
                ),
            )
            feats.unlink()

    def collect_statistics(self) -> Utterances:
        """Straight from the audio: the features of all the copies would be many times larger."""
        log.info("Aligning %s recordings and their perturbed copies", f"{len(self.utterances):,}")
        ubms = [load_model(self._model("ubm", member), UBM) for member in self._members]

        def aligned() -> Iterator[tuple[int, Utterances, Any]]:
            for batch in self.extractor.batches(
                self.utterances, "aligning", min(BATCH_BYTES, self.space.budget / 8)
            ):
                table, features = _in_pieces(*batch, self.options.seed)
                for member, own in enumerate(features):
                    yield (
                        member,
                        table,
                        collect_statistics(ubms[member].model, own, table.durations, PRUNE),
                    )

        with ExitStack() as stack:
            headers = [ubm.header.derive("stats", {}) for ubm in ubms]
            writers = [
                stack.enter_context(
                    writing_archive(self.space.scratch("stats", m), headers[m], False)
                )
                for m in self._members
            ]
            write_behind(lambda item: append_statistics(writers[item[0]], *item[1:]), aligned())
        return open_archive(self.space.scratch("stats", 0)).utterances

    def fit(
        self, name: str, examples: fitting.Examples, held_out: set[str]
    ) -> tuple[System, list[Floats]]:
        """A system that has not heard these speakers, and its i-vectors of every example."""
        rows = np.flatnonzero(
            [speaker not in held_out for speaker in examples.table.source_speakers]
        )
        write_text(
            subset := self.space.folder / "scratch" / "subset",
            lists.format_rows(examples.table.ids[rows, None]),
        )
        settings = {
            "iters": design.TVM_ITERATIONS,
            "update_variances": False,
        }
        extractors, vectors = [], []
        for member in self._members:
            tvm, stats, out = (
                self._model(name, member),
                self.space.scratch("stats", member),
                self.space.scratch("vectors", member),
            )
            if not tvm.exists():
                train_tvm(
                    self._model("ubm", member),
                    stats,
                    tvm,
                    self.options.part(
                        TvmOptions, subset=subset, rank=self.sizes.of(member).rank, **settings
                    ),
                )
            extract_vectors(tvm, stats, out, self.options.part(VectorOptions, subset=None))
            extractors.append(load_model(tvm, TVM).model)
            vectors.append(open_archive(out).vectors())
        frontends = [frontend.options for frontend in self.extractor.frontends]
        return fitting.assemble(frontends, extractors, vectors, examples, rows), vectors
