"""A trained system with the questions that people put to it."""

import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from svtool import limits
from svtool.archives.model_kinds import (
    SYSTEM,
)
from svtool.archives.models import load_model, require_vectors_of
from svtool.archives.reader import open_archive
from svtool.arrays import Floats, groups_of, slices
from svtool.backend.scoring import UtteranceLoader, best_models
from svtool.compute.memory import keep_freed_memory
from svtool.compute.threads import thread_map, using_threads
from svtool.corpus import audio
from svtool.corpus.channels import EACH, parse_channel
from svtool.errors import SvtoolError, UnusableAudio
from svtool.paths import PathLike
from svtool.system.fusion import System
from svtool.system.options import Decision, Identifying

# A path, perhaps as `file:channel@start-end`; or one channel's samples with their rate.
Recording = PathLike | tuple[np.ndarray, int]

SPECIFIER = re.compile(r"(.+?)(?::(\w+))?(?:@(\d+\.?\d*)?-(\d+\.?\d*)?)?", re.DOTALL)
RECORDINGS_PER_BLOCK = 64


def parse_recording(text: PathLike, channel: str | None = None) -> audio.Audio:
    """A file's name is taken as it stands if it exists, so a `:` or an `@` in it does no harm."""
    name, start, end = os.fspath(text), None, None
    if (
        not os.path.exists(name)
        and (given := SPECIFIER.fullmatch(name))
        and os.path.exists(given[1])
    ):
        name, channel, start, end = given[1], given[2] or channel, given[3], given[4]
    if end and float(end) <= float(start or 0):
        raise SvtoolError(f"{text}: the time span must end after it starts.")
    if (side := parse_channel(channel)) == EACH:
        raise SvtoolError(f"{text}: a recording here holds one speaker, so name one channel.")
    return audio.Audio(name, channel=side, start=float(start or 0), end=float(end) if end else None)


@dataclass(frozen=True)
class Heard:
    """What was used of a recording."""

    path: str | None  # None for an array
    sha256: str  # of the whole file, or of the array's bytes
    channel: int | str | None  # from 1
    start: float
    end: float | None
    sample_rate: int
    speech_seconds: float
    narrow_band: bool  # it lacks frequencies that the system uses


@dataclass(frozen=True)
class Verification:
    llr: float  # log of p(recordings | one speaker) / p(recordings | two speakers)
    llr_base: str
    log10_lr: float
    same_speaker: bool  # the decision that costs least at the prior and costs below
    threshold: float
    p_target: float
    c_miss: float
    c_fa: float
    beyond_calibration: bool  # the ratio is more extreme than the calibration's trials bear out
    calibration_range: list[float]
    known: list[Heard]
    questioned: Heard
    model_fingerprint: str


@dataclass(frozen=True)
class Match:
    speaker: str
    llr: float
    probability: float


@dataclass(frozen=True)
class Identification:
    speaker: str | None  # None if the likeliest answer is nobody in the gallery
    probability_of_nobody: float
    p_known: float
    llr_base: str
    matches: list[Match]
    questioned: Heard
    model_fingerprint: str


def _is_one(recordings: Any) -> bool:
    is_array = (
        isinstance(recordings, tuple)
        and len(recordings) == 2
        and isinstance(recordings[0], np.ndarray)
    )
    return is_array or isinstance(recordings, str | os.PathLike | np.ndarray)


def _float_samples(recording: Any) -> tuple[Floats, int]:
    if (
        not isinstance(recording, tuple)
        or np.ndim(recording[0]) != 1
        or not 1000 <= recording[1] <= limits.SAMPLE_RATE
    ):
        raise SvtoolError(
            "Give an array as (samples, rate), with the samples of one channel and the rate in Hz."
        )
    samples = np.asarray(recording[0])
    if samples.dtype.kind == "u":
        raise SvtoolError("Samples are floats with a full scale of 1, or signed integers.")
    scale = 2.0 ** (1 - 8 * samples.itemsize) if samples.dtype.kind == "i" else 1
    audio.require_finite(samples)
    return (samples * scale).astype(np.float32), int(recording[1])


class Recogniser:
    """A system file, loaded. Each recording must hold one speaker."""

    def __init__(self, path: PathLike) -> None:
        self.file = load_model(path, SYSTEM)
        self.system: System = self.file.model
        keep_freed_memory()

    @cached_property
    def _rate(self) -> int:
        return self.system.members[0].frontend.sample_frequency

    def _features(self, recording: Recording, channel: str | None) -> tuple[list[Floats], Heard]:
        frontends, place = self.system.frontends, audio.Audio("")
        try:
            if isinstance(recording, str | os.PathLike):
                place = parse_recording(recording, channel)
                with audio.open_recording(place) as sound, open(place.location, "rb") as file:
                    blocks = audio.replayable(sound, place, self._rate)
                    features, rate = (
                        [frontend(blocks()) for frontend in frontends],
                        sound.samplerate,
                    )
                    digest = hashlib.file_digest(file, "sha256")
            else:
                samples, rate = _float_samples(recording)
                pieces = list(
                    audio.resampled(
                        (samples[s] for s in slices(len(samples), 1 << 19)), rate, self._rate
                    )
                )
                features, digest = (
                    [frontend(pieces) for frontend in frontends],
                    hashlib.sha256(recording[0].tobytes()),
                )
        except UnusableAudio as reason:
            raise SvtoolError(f"Cannot use {place.location or 'the array'}: {reason}.") from reason
        side = place.channel + 1 if isinstance(place.channel, int) else place.channel
        narrow, seconds = (
            rate / 2 < frontends[0].options.top_frequency,
            frontends[0].seconds(features[0]),
        )
        return features, Heard(
            place.location or None,
            digest.hexdigest(),
            side,
            place.start,
            place.end,
            rate,
            seconds,
            narrow,
        )

    def hear(
        self, recordings: Sequence[Recording], channel: str | None = None
    ) -> tuple[Floats, list[Heard]]:
        """An embedding for each recording, and what was used of it."""
        if not len(recordings):
            raise SvtoolError("No recording was given.")
        embeddings, heard = [], []
        with using_threads(None):
            for block in slices(len(recordings), RECORDINGS_PER_BLOCK):
                found = list(
                    thread_map(lambda one: self._features(one, channel), recordings[block])
                )
                embeddings.append(
                    self.system.embed(list(zip(*(features for features, _ in found), strict=True)))
                )
                heard += [facts for _, facts in found]
        return np.vstack(embeddings), heard

    def embed(self, recordings: Recording | Sequence[Recording]) -> Floats:
        """A vector for one recording, or a row for each of a list. The last number is its seconds of speech."""
        embeddings = self.hear(_listed(recordings))[0]
        return embeddings[0] if _is_one(recordings) else embeddings

    def verify(
        self,
        known: Recording | Sequence[Recording],
        questioned: Recording,
        options: Decision = Decision(),
    ) -> Verification:
        """Whether the questioned recording is of the speaker of the known one, or ones."""
        embeddings, heard = self.hear([*_listed(known), questioned], options.channel)
        if len(heard) < 2:
            raise SvtoolError("No known recording was given.")
        enrolled = self.system.enrol(embeddings[:-1], np.array([len(heard) - 1]))
        llr = float(self.system.matrix(enrolled, self.system.test(embeddings[-1:]))[0, 0])
        low, high = self.system.calibration.llr_range.tolist()
        return Verification(
            llr=llr,
            llr_base="e",
            log10_lr=llr / float(np.log(10)),
            same_speaker=llr >= options.bayes_threshold,
            threshold=options.bayes_threshold,
            **options.operating_point,
            beyond_calibration=not low <= llr <= high,
            calibration_range=[low, high],
            known=heard[:-1],
            questioned=heard[-1],
            model_fingerprint=self.file.header.fingerprint,
        )

    def _gallery(
        self, gallery: PathLike | Mapping[str, Any]
    ) -> tuple[Sequence[str], Floats, list[np.ndarray]]:
        if isinstance(gallery, Mapping):
            owned = [
                (name, one) for name, recordings in gallery.items() for one in _listed(recordings)
            ]
            names, labels = np.unique([name for name, _ in owned], return_inverse=True)
            return names.tolist(), self.hear([one for _, one in owned])[0], groups_of(labels)
        archive = open_archive(gallery, "vectors")
        require_vectors_of(self.file, archive)
        names, labels = archive.speaker_labels()
        return names.tolist(), archive.vectors(), groups_of(labels)

    def identify(
        self,
        gallery: PathLike | Mapping[str, Recording | Sequence[Recording]],
        questioned: Recording,
        options: Identifying = Identifying(),
    ) -> Identification:
        """Who, of a gallery file or of {name: recordings}, is speaking; or nobody."""
        names, enrolments, groups = self._gallery(gallery)
        embedding, (heard,) = self.hear([questioned], options.channel)
        order, llrs = (
            a[0]
            for a in best_models(
                self.system,
                UtteranceLoader.of(enrolments),
                groups,
                UtteranceLoader.of(embedding),
                len(names),
            )
        )
        # Each enrolled speaker has an equal share of the prior. Anyone else has a ratio of 1.
        with np.errstate(divide="ignore"):
            joint = np.append(
                llrs + np.log(options.p_known / len(names)), np.log(1 - options.p_known)
            )
        posterior = np.exp(joint - np.logaddexp.reduce(joint)).tolist()
        matches = [
            Match(names[at], llr, p)
            for at, llr, p in zip(order, llrs.tolist(), posterior, strict=False)
        ]
        speaker = matches[0].speaker if posterior[0] > posterior[-1] else None
        fingerprint = self.file.header.fingerprint
        return Identification(
            speaker, posterior[-1], options.p_known, "e", matches[: options.top], heard, fingerprint
        )


def _listed(recordings: Any) -> list[Recording]:
    return [recordings] if _is_one(recordings) else list(recordings)
