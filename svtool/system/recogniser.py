"""A trained system, with the questions that people put to it."""

import math
from collections.abc import Mapping

import numpy as np

from svtool.archives.header import require_same_lineage
from svtool.archives.models import load_model
from svtool.arrays import Floats
from svtool.compute.memory import keep_freed_memory
from svtool.compute.threads import using_threads
from svtool.errors import SvtoolError
from svtool.evaluation.validation import Validation
from svtool.paths import PathLike
from svtool.system import doubts
from svtool.system.caveats import caveats_of
from svtool.system.hearing import hear
from svtool.system.memory_gallery import MemoryGallery
from svtool.system.model import SYSTEM
from svtool.system.options import Decision, Hearing, Identifying
from svtool.system.recordings import Recording, Recordings, is_one, named
from svtool.system.results import Identification, Verification
from svtool.system.voiceprints import to_voiceprints

LOG_10 = math.log(10)

AnyGallery = PathLike | Mapping[str, Recordings] | MemoryGallery


def _questioned(recording: Recording) -> dict[str, Recording]:
    if not is_one(recording):
        raise SvtoolError("Give one questioned recording. Samples go as (samples, rate).")
    return {"questioned": recording}


class Recogniser:
    """A system file, loaded.

    A recording is a path, which may name a channel and spans (`call.wav:2@10-42.5`); a file's bytes,
    or an open file; samples with their rate; or a voiceprint from `embed`. One that holds several
    voices is refused.
    """

    def __init__(self, path: PathLike) -> None:
        self.file = load_model(path, SYSTEM)
        self.system = self.file.model
        keep_freed_memory()

    def embed(self, recordings: Recordings, options: Hearing = Hearing()) -> Floats:
        """Voiceprints, which can be stored and then given wherever a recording can.

        Returns:
            A float32 row for one recording, and a row for each of a list. It starts with the
            members' vectors, and ends in the seconds of speech.
        """
        embeddings, _ = hear(self.file, named(recordings, "recordings"), options)
        rows = to_voiceprints(self.file, embeddings)
        return rows[0] if is_one(recordings) else rows

    def verify(
        self, known: Recordings, questioned: Recording, options: Decision = Decision()
    ) -> Verification:
        """Weighs whether the questioned recording is of the speaker of the known one, or ones."""
        system, known_items = self.system, named(known, "known")
        if not known_items:
            raise SvtoolError("No known recording was given.")
        embeddings, facts = hear(self.file, known_items | _questioned(questioned), options)
        band = system.band_of(any(recording.narrow_band for recording in facts))
        facts = doubts.with_coverage(system, band, embeddings, facts)
        sizes = np.array([len(known_items)])
        sides = system.enrol(embeddings[:-1], sizes), system.test(embeddings[-1:])
        llr, unbounded = (ratios.item() for ratios in system.all_ratios(*sides))

        case, unadapted = doubts.case_of(system, embeddings[:-1].pooled(sizes), embeddings[-1:])
        lowest, highest = (case or system.branches[band]).calibration.llr_range.tolist()
        odd_ones = doubts.disagreeing(system, embeddings, [np.arange(len(known_items))])
        warnings = caveats_of(self.file.header) + unadapted
        warnings += [] if case else doubts.coverage_warnings(facts)
        warnings += [doubts.disagreement_warning(facts[row].name) for row in odd_ones]
        return Verification(
            llr=llr,
            llr_base="e",
            log10_lr=llr / LOG_10,
            same_speaker=llr >= options.bayes_threshold,
            threshold=options.bayes_threshold,
            **options.operating_point,
            beyond_calibration=llr != unbounded,
            calibration_range=[lowest, highest],
            log10_calibration_range=[lowest / LOG_10, highest / LOG_10],
            branch=band,
            adapted_to=case.name if case else None,
            known=facts[:-1],
            questioned=facts[-1],
            model_fingerprint=self.file.header.fingerprint,
            warnings=warnings,
        )

    def validation_of(self, result: Verification) -> Validation | None:
        """That of the calibration which gave a result, if the system holds one."""
        cases = {case.name: case for case in self.system.cases}
        used = (
            cases[result.adapted_to] if result.adapted_to else self.system.branches[result.branch]
        )
        return used.validation

    def gallery(
        self, speakers: AnyGallery | None = None, options: Hearing = Hearing()
    ) -> MemoryGallery:
        """A gallery in memory: an empty one, one from a file, or one of {name: recordings}."""
        if isinstance(speakers, MemoryGallery):
            made = speakers.maker.header.derive("vectors", {})
            require_same_lineage(self.file.header, self.file.path, made, "the gallery")
            return speakers
        if not isinstance(speakers, Mapping):
            return MemoryGallery(self.file, speakers)
        gallery = MemoryGallery(self.file)
        for name, recordings in speakers.items():
            gallery.enrol(name, recordings, options)
        return gallery

    def identify(
        self, gallery: AnyGallery, questioned: Recording, options: Identifying = Identifying()
    ) -> Identification:
        """Finds who is speaking, of any `gallery`; or nobody."""
        system = self.system
        search = self.gallery(gallery, Hearing(one_speaker=options.one_speaker)).search(system)
        embedding, heard = hear(self.file, _questioned(questioned), options)
        band = system.band_of(heard[0].narrow_band)
        (facts,) = doubts.with_coverage(system, band, embedding, heard)
        with using_threads(None):
            (ranking,) = search.rankings(embedding, options)
        best = search.embedding_of(ranking.matches[0].speaker)
        return Identification(
            speaker=ranking.speaker,
            probability_of_nobody=ranking.probability_of_nobody,
            p_known=options.p_known,
            llr_base="e",
            matches=ranking.matches,
            questioned=facts,
            model_fingerprint=self.file.header.fingerprint,
            warnings=caveats_of(self.file.header)
            + doubts.of_match(system, best, embedding, facts.name),
        )
