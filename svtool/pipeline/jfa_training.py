"""Training joint factor analysis (JFA), which models a supervector as μ + V v + U u + D d.

The three loadings are trained in turn. The voices V are trained on pooled speakers, the channels U
on what V leaves of each utterance, and the residual D on what both leave of each speaker.
V leaves almost nothing of its own speakers, so without others D is not trained: it is then MAP's.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np

from svtool.archives.models import ModelFile
from svtool.archives.reader import Archive
from svtool.archives.scores import is_hdf5_name
from svtool.arrays import Floats
from svtool.compute.em import Iteration, run_em
from svtool.errors import SvtoolError
from svtool.models.diagonal import Diagonal
from svtool.models.gmm import Gmm
from svtool.models.jfa import Jfa
from svtool.models.subspace import Subspace, stacked, working_bytes
from svtool.paths import PathLike
from svtool.pipeline.spilling import (
    em_blocks,
    pooled_by_speaker,
    speaker_parts,
    speaker_statistics,
    spill,
    store_statistics,
)
from svtool.pipeline.statistics import (
    BlockProducer,
    StatisticsBlock,
    StatisticsReader,
    pool_speakers,
)
from svtool.pipeline.subspaces import start_by_svd, train_diagonal
from svtool.pipeline.workspace import Workspace


@dataclass(frozen=True)
class JfaData:
    """The utterances that JFA's three loadings are trained on.

    Attributes:
        main: For V, and for U and D where they have no data of their own.
        channel_sets: One for each part of U, or none.
        residual_set: For D, or None.
    """

    main: StatisticsReader
    channel_sets: tuple[StatisticsReader, ...]
    residual_set: StatisticsReader | None

    @classmethod
    def open(
        cls,
        ubm_file: ModelFile[Gmm],
        feats: PathLike,
        *,
        subset: PathLike | None,
        channel_data: Sequence[PathLike],
        residual_data: PathLike | None,
        prune: float,
    ) -> "JfaData":
        """Opens the data. Too few speakers, or none with two utterances, are refused.

        Args:
            ubm_file: The UBM that aligns the frames.
            feats: An archive of features or statistics.
            subset: A list that narrows `feats` to the main set.
            channel_data: For each part of U, another archive or a list of utterances of `feats`.
            residual_data: The same for D.
            prune: Posteriors below this fraction of a frame's largest are dropped.
        """

        def open_archive_or_list(path: PathLike) -> StatisticsReader:
            if is_hdf5_name(path) or Path(path).is_dir():
                return StatisticsReader.open(ubm_file, path, subset=None, prune=prune)
            return StatisticsReader.open(ubm_file, feats, subset=path, prune=prune)

        main = StatisticsReader.open(ubm_file, feats, subset, prune)
        speakers, _ = main.archive.speaker_labels()
        if len(speakers) < 2:
            raise SvtoolError(f"JFA needs at least two speakers, and {feats} has one.")
        channel_sets = tuple(open_archive_or_list(path) for path in channel_data)
        residual_set = open_archive_or_list(residual_data) if residual_data else None
        data = cls(main, channel_sets, residual_set)
        for reader in data.for_channels:
            _repeated_speakers(reader)  # to refuse now, and not once V is trained
        return data

    @property
    def for_channels(self) -> tuple[StatisticsReader, ...]:
        """The data of each part of U."""
        return self.channel_sets or (self.main,)

    @property
    def archives(self) -> list[Archive]:
        """Every set's archive."""
        readers = [self.main, *self.channel_sets, self.residual_set]
        return [reader.archive for reader in readers if reader]

    def stored(self, work: Workspace) -> "JfaData":
        """The same sets as stored statistics, so that each is aligned only once."""
        numbers = count(1)

        def store(reader: StatisticsReader) -> StatisticsReader:
            statistics = store_statistics(reader, work, f"statistics {next(numbers)}")
            return replace(reader, archive=statistics.archive)

        return JfaData(
            store(self.main),
            tuple(store(reader) for reader in self.channel_sets),
            store(self.residual_set) if self.residual_set else None,
        )


@dataclass(frozen=True)
class JfaTrainer:
    """Trains a JFA model in a workspace.

    Attributes:
        ubm: Gives μ and the variances.
        iters: EM iterations of each of V, U and D.
        relevance: The relevance factor that D starts from, as Σ / D².
        seed: Of the randomised SVDs that V and U start from.
        work: Holds the checkpoints and the statistics between the steps.
    """

    ubm: Gmm
    iters: int
    relevance: float
    seed: int
    work: Workspace

    def train(self, data: JfaData, voice_rank: int, channel_ranks: Sequence[int]) -> Jfa:
        """Trains V, then U given V, then D given both. U has a rank for each of its sets."""
        data = data.stored(self.work)
        voices = self._train_subspace("JFA V", speaker_statistics(data.main, self.work), voice_rank)
        channels = self._train_channels(data.for_channels, channel_ranks, voices)
        residual = self._train_residual(data.residual_set, voices, channels)
        return Jfa(self.ubm, voices, channels, residual)

    def _train_channels(
        self, readers: Sequence[StatisticsReader], ranks: Sequence[int], voices: Subspace
    ) -> Subspace:
        parts = []
        for number, (reader, rank) in enumerate(zip(readers, ranks, strict=True), 1):
            producers = self._remainder_producers(_repeated_speakers(reader), voices, channels=None)
            remainders = spill(self.work, f"channels {number}", producers).archive
            parts.append(self._train_subspace(f"JFA U{number}", remainders, rank))
        return stacked(parts)

    def _train_residual(
        self, reader: StatisticsReader | None, voices: Subspace, channels: Subspace
    ) -> Diagonal:
        variances = self.ubm.variances
        start = Diagonal(np.sqrt(variances / self.relevance), variances)
        if reader is None:
            return start
        producers = self._remainder_producers(reader, voices, channels)
        remainders = pooled_by_speaker(self.work, "residuals", producers)
        return train_diagonal("JFA D", start, remainders, self.iters, self.work)

    def _train_subspace(self, name: str, archive: Archive, rank: int) -> Subspace:
        blocks = em_blocks(archive, self.work, working_bytes(self.ubm.means.shape, rank))
        start = partial(start_by_svd, self.ubm, rank, self.seed, archive, self.work)
        return run_em(name, start, [Iteration(blocks)] * self.iters, self.work.runner, self.work)

    def _remainder_producers(
        self, reader: StatisticsReader, voices: Subspace, channels: Subspace | None
    ) -> list[BlockProducer]:
        return [
            partial(_remainders, part, voices, channels, self.work.budget)
            for part in speaker_parts(reader)
        ]


def _remainders(
    reader: StatisticsReader, voices: Subspace, channels: Subspace | None, budget: float
) -> Iterator[StatisticsBlock]:
    """Each utterance's statistics without its speaker's V v and, given `channels`, its own U u."""
    largest_rank = max(voices.rank, channels.rank) if channels else voices.rank
    blocks = partial(reader.blocks, budget, working_bytes(voices.variances.shape, largest_rank))

    voice_factors: dict[str, Floats] = {}  # v of each speaker
    for speakers, pooled in pool_speakers(blocks):
        voice_factors.update(zip(speakers.ids, voices.factors(pooled), strict=True))

    for utterances, stats in blocks():
        names, labels = np.unique(utterances.speakers, return_inverse=True)
        factors = np.array([voice_factors[name] for name in names])
        stats = stats.without(voices.shifts(factors)[labels])
        if channels:
            stats = stats.without(channels.shifts(channels.factors(stats)))
        yield utterances, stats


def _repeated_speakers(reader: StatisticsReader) -> StatisticsReader:
    """Only the speakers with two or more utterances: one shows nothing of how channels differ."""
    archive = reader.archive
    _, labels = archive.speaker_labels()
    utterances_per_speaker = np.bincount(labels)
    rows = np.flatnonzero(utterances_per_speaker[labels] > 1)
    if not len(rows):
        raise SvtoolError(
            "JFA's channels need speakers with two or more utterances, "
            f"and {archive.path} has none."
        )
    return replace(reader, archive=archive[rows])
