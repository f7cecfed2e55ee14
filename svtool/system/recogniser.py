"""A trained system, with the questions that people put to it."""

import math
import os
from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np

from svtool.archives.models import load_model
from svtool.arrays import Floats, Ints, Strings, groups_of
from svtool.backend.scoring import UtteranceLoader
from svtool.compute.memory import keep_freed_memory
from svtool.corpus.data import speaker_name
from svtool.errors import SvtoolError
from svtool.paths import PathLike
from svtool.system import doubts
from svtool.system.caveats import caveats_of
from svtool.system.embeddings import Embeddings
from svtool.system.gallery import Gallery
from svtool.system.hearing import Recording, RecordingFacts, hear
from svtool.system.model import ROWS_PER_BLOCK, SYSTEM
from svtool.system.options import Decision, Identifying
from svtool.system.results import Identification, Match, Verification

LOG_10 = math.log(10)

Recordings = Recording | Sequence[Recording]


def _is_one(recordings: Recordings) -> bool:
    if isinstance(recordings, tuple) and len(recordings) == 2:
        return isinstance(recordings[0], np.ndarray)
    return isinstance(recordings, str | os.PathLike | np.ndarray)


def _listed(recordings: Recordings) -> list[Recording]:
    if _is_one(recordings):
        return [cast(Recording, recordings)]
    return list(cast(Sequence[Recording], recordings))


class Recogniser:
    """A system file, loaded. Each recording must hold one speaker.

    A recording is a path, which may name a channel and a span (`call.wav:2@10-42.5`), or a pair of
    one channel's samples and their rate.
    """

    def __init__(self, path: PathLike) -> None:
        self.file = load_model(path, SYSTEM)
        self.system = self.file.model
        keep_freed_memory()

    def hear(
        self, recordings: Sequence[Recording], channel: str | None = None
    ) -> tuple[Embeddings, list[RecordingFacts]]:
        """The embedding of each recording, and what was used of it."""
        return hear(self.system, recordings, channel)

    def embed(self, recordings: Recordings) -> Floats:
        """The members' vectors end to end, then the seconds of speech.

        Returns:
            float32 (dimension + 1,) for one recording, and a row for each of a list.
        """
        embeddings, _ = self.hear(_listed(recordings))
        rows = np.column_stack([embeddings.vectors, embeddings.speech_seconds]).astype(np.float32)
        return rows[0] if _is_one(recordings) else rows

    def verify(
        self, known: Recordings, questioned: Recording, options: Decision = Decision()
    ) -> Verification:
        """Weighs whether the questioned recording is of the speaker of the known one, or ones."""
        known = _listed(known)
        if not known:
            raise SvtoolError("No known recording was given.")
        embeddings, facts = self.hear([*known, questioned], options.channel)
        band = self.system.band_of(any(recording.narrow_band for recording in facts))
        facts = doubts.with_coverage(self.system, band, embeddings, facts)
        llrs, unbounded = self._against_each_speaker(
            embeddings, [np.arange(len(known))], embeddings[-1:]
        )
        llr = llrs.item()
        lowest, highest = self.system.branches[band].calibration.llr_range.tolist()
        odd_ones = doubts.disagreeing(self.system, embeddings, [np.arange(len(known))])
        warnings = self._warnings(facts) + [
            doubts.disagreement_warning(facts[row].name) for row in odd_ones
        ]
        return Verification(
            llr=llr,
            llr_base="e",
            log10_lr=llr / LOG_10,
            same_speaker=llr >= options.bayes_threshold,
            threshold=options.bayes_threshold,
            **options.operating_point,
            beyond_calibration=llr != unbounded.item(),
            calibration_range=[lowest, highest],
            log10_calibration_range=[lowest / LOG_10, highest / LOG_10],
            branch=band,
            known=facts[:-1],
            questioned=facts[-1],
            model_fingerprint=self.file.header.fingerprint,
            warnings=warnings,
        )

    def _warnings(self, facts: Sequence[RecordingFacts]) -> list[str]:
        return caveats_of(self.file.header) + doubts.coverage_warnings(facts)

    def _enrolled(
        self, gallery: PathLike | Mapping[str, Recordings]
    ) -> tuple[Strings, Ints, Embeddings]:
        """The speakers' names, each recording's index into them, and its embedding."""
        if not isinstance(gallery, Mapping):
            stored = Gallery.read(gallery, self.file)
            if not len(stored.table):
                raise SvtoolError(f"{gallery} holds no utterances.")
            return *stored.table.speaker_labels(gallery), stored.embeddings
        speakers, recordings = [], []
        for name, speaker_recordings in gallery.items():
            for recording in _listed(speaker_recordings):
                speakers.append(speaker_name(name) if isinstance(name, str) else name)
                recordings.append(recording)
        names, labels = np.unique(np.array(speakers, object), return_inverse=True)
        return names, labels, self.hear(recordings)[0]

    def _against_each_speaker(
        self, enrolled: Embeddings, speakers: Sequence[Ints], questioned: Embeddings
    ) -> tuple[Floats, Floats]:
        """One recording's ratio against each speaker's rows: bounded, and not."""
        test = self.system.test(questioned)
        llrs, unbounded = np.empty(len(speakers)), np.empty(len(speakers))
        for block, models in UtteranceLoader.of(enrolled).enrolments(
            self.system, speakers, ROWS_PER_BLOCK
        ):
            indices = np.arange(len(models)), np.zeros(len(models), int)
            llrs[block], unbounded[block] = self.system.ratios(models, test, *indices)
        return llrs, unbounded

    def identify(
        self,
        gallery: PathLike | Mapping[str, Recordings],
        questioned: Recording,
        options: Identifying = Identifying(),
    ) -> Identification:
        """Finds who is speaking, of a gallery file or of {name: recordings}; or nobody."""
        names, labels, enrolled = self._enrolled(gallery)
        embedding, heard = self.hear([questioned], options.channel)
        band = self.system.band_of(heard[0].narrow_band)
        (facts,) = doubts.with_coverage(self.system, band, embedding, heard)
        llrs, unbounded = self._against_each_speaker(enrolled, groups_of(labels), embedding)
        ranking = np.lexsort((-unbounded, -llrs))  # several strong matches may share the bound
        llrs = llrs[ranking]
        posteriors, nobody = _posteriors(llrs, options.p_known)
        matches = [
            Match(names[ranking[place]], float(llrs[place]), float(posteriors[place]))
            for place in range(min(options.top, len(names)))
        ]
        return Identification(
            speaker=matches[0].speaker if matches[0].probability > nobody else None,
            probability_of_nobody=nobody,
            p_known=options.p_known,
            llr_base="e",
            matches=matches,
            questioned=facts,
            model_fingerprint=self.file.header.fingerprint,
            warnings=self._warnings([facts]),
        )


def _posteriors(llrs: Floats, p_known: float) -> tuple[Floats, float]:
    """The posterior of each enrolled speaker, and of anyone else, whose ratio is 1.

    The enrolled speakers share the prior `p_known` equally.
    """
    known = llrs + np.log(p_known / len(llrs))
    with np.errstate(divide="ignore"):
        unknown = np.log(1 - p_known)
    total = np.logaddexp(np.logaddexp.reduce(known), unknown)
    return np.exp(known - total), float(np.exp(unknown - total))
