"""The features of utterances and of their copies, on the way to an archive."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from svtool.archives.fingerprints import frontend_fingerprint
from svtool.archives.header import Header
from svtool.archives.utterances import UtteranceRow, Utterances
from svtool.archives.writer import ArchiveWriter
from svtool.arrays import Floats
from svtool.corpus.data import Utterance
from svtool.corpus.signal import Signal
from svtool.errors import UnusableAudio
from svtool.frontend.options import FrontendOptions
from svtool.options import Options
from svtool.pipeline.options import Augmenting
from svtool.system.analysis import Analysis, Frontends

if TYPE_CHECKING:
    from svtool.frontend.augment import Copy


BATCH_BYTES = 1 << 22


@dataclass(frozen=True)
class Analysed:
    """An utterance or a perturbed copy of one, with what the front ends made of it."""

    row: UtteranceRow
    analysis: Analysis
    copy: "Copy | None" = None

    @classmethod
    def of(cls, source: Utterance, analysis: Analysis, copy: "Copy | None" = None) -> "Analysed":
        """Of the utterance itself, or of this copy of it."""
        version = copy or source
        row = UtteranceRow(
            version.id, version.speaker, analysis.speech_seconds, source.id, source.speaker
        )
        return cls(row, analysis, copy)

    @property
    def nbytes(self) -> int:
        return self.analysis.nbytes


def table_of(batch: Sequence[Analysed]) -> Utterances:
    """The batch's rows, as an archive holds them."""
    return Utterances.of_rows([item.row for item in batch])


def features_of(batch: Sequence[Analysed], frontend: int = 0) -> list[Floats]:
    """Each item's features from one of the front ends."""
    return [item.analysis.features[frontend] for item in batch]


def features_header(options: Options, frontend: FrontendOptions) -> Header:
    """The header of this front end's features, written by a command with these options."""
    lineage = {"frontend": frontend_fingerprint(frontend)}
    return Header("features", options.record(), frontend.record(), lineage)


def append_features(writer: ArchiveWriter, batch: Sequence[Analysed], frontend: int = 0) -> None:
    """Adds the batch's features from one of the front ends to an archive."""
    features = features_of(batch, frontend)
    frames = features[0] if len(features) == 1 else np.concatenate(features)
    writer.append(table_of(batch), np.array([len(each) for each in features]), frames=frames)


def analyse_with_copies(
    analyse: Callable[[Signal], Analysis],
    utterance: Utterance,
    signal: Signal,
    copies: Iterable[tuple["Copy", Signal]] = (),
) -> list[Analysed]:
    """The utterance, and those of its copies in which there is enough to analyse."""
    versions = [Analysed.of(utterance, analyse(signal))]
    for copy, perturbed in copies:
        with suppress(UnusableAudio):
            versions.append(Analysed.of(utterance, analyse(perturbed), copy))
    return versions


def feature_analyser(
    frontend: FrontendOptions, copies: int = 0, augmenting: Augmenting = Augmenting()
) -> Callable[[Utterance, Signal], list[Analysed]]:
    """The function that gives one front end's features of an utterance, and of so many copies."""
    analyse = Frontends([frontend]).analyse
    if not copies:
        return partial(analyse_with_copies, analyse)

    from svtool.frontend.augment import Copy
    from svtool.pipeline.augmentation import augmenter_of, perturbed

    augmenter = augmenter_of(augmenting, frontend.sample_frequency)

    def with_copies(utterance: Utterance, signal: Signal) -> list[Analysed]:
        numbered = [Copy.numbered(utterance.id, utterance.speaker, n) for n in range(1, copies + 1)]
        return analyse_with_copies(
            analyse, utterance, signal, perturbed(augmenter, signal, numbered)
        )

    return with_copies
