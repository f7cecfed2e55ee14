"""Finding the problems of a data directory's utterances: bad audio, duplicates and leaks."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import soundfile

from svtool.arrays import Floats
from svtool.corpus.audio import Audio, open_recording, read_blocks
from svtool.corpus.channels import Channel, parse_channel
from svtool.corpus.data import Utterance, by_recording, read_data, speakers_of
from svtool.errors import SvtoolError, UnusableAudio
from svtool.frontend.features import Frontend
from svtool.frontend.options import FrontendOptions
from svtool.paths import PathLike
from svtool.pipeline.recordings import map_recordings, with_channel

# Enough of a front end to find the voiced frames.
PROBE = FrontendOptions(num_mel_bins=3, num_ceps=1, delta_order=0, cmn="none", frame_shift=25)


@dataclass(frozen=True)
class Finding:
    """What is known of one utterance. The last three fields are set only if its audio was read.

    Attributes:
        utterance: The utterance.
        problem: Why it should not be used, or empty.
        digest: A hash of its samples.
        rate: Its recording's sample rate, in Hz.
        seconds: Its length.
    """

    utterance: Utterance
    problem: str = ""
    digest: bytes = b""
    rate: int = 0
    seconds: float = 0.0


def _examine_utterance(
    sound: soundfile.SoundFile, utterance: Utterance, frontend: Frontend
) -> Finding:
    """Runs the front end, which refuses what extraction would, and hashes the samples on the way."""
    digest = hashlib.sha256()
    block_lengths = []

    def hashed_blocks() -> Iterator[Floats]:
        for block in read_blocks(sound, utterance.audio, PROBE.sample_frequency):
            digest.update(block.data)
            block_lengths.append(len(block))
            yield block

    try:
        frontend(hashed_blocks())
    except SvtoolError as error:
        return Finding(utterance, problem=" ".join(str(error).split()))
    seconds = sum(block_lengths) / PROBE.sample_frequency
    return Finding(utterance, digest=digest.digest(), rate=sound.samplerate, seconds=seconds)


def _examine_recording(
    utterances: list[Utterance], frontend: Frontend, channel: Channel
) -> list[Finding]:
    try:
        with open_recording(utterances[0].audio) as sound:
            return [
                _examine_utterance(sound, on_channel, frontend)
                for utterance in utterances
                for on_channel in with_channel(utterance, channel, sound.channels)
            ]
    except UnusableAudio as error:
        return [Finding(u, problem=f"{u.audio.location}: {error}") for u in utterances]


def examine_audio(utterances: Sequence[Utterance], channel: str | None) -> list[Finding]:
    """Reads all the audio, and gives a finding for each utterance.

    Args:
        utterances: Those of a data directory.
        channel: The value of --channel. With "each", every channel has a finding of its own.
    """
    examine = partial(_examine_recording, frontend=Frontend(PROBE), channel=parse_channel(channel))
    runs = by_recording(utterances)
    findings_by_recording = map_recordings(examine, runs, "reading", may_fork=True)
    return [finding for findings in findings_by_recording for finding in findings]


def _mark_duplicate(finding: Finding, copies: list[Utterance]) -> Finding:
    if finding.problem:
        return finding
    for copy in copies:
        if copy.speaker != finding.utterance.speaker:
            return replace(finding, problem=f"duplicate of {copy.id}, which has another speaker")
    if finding.utterance is not copies[0]:
        return replace(finding, problem=f"duplicate of {copies[0].id}")
    return finding


def mark_duplicates(findings: Sequence[Finding]) -> list[Finding]:
    """Marks all but the first of the utterances that have the same samples.

    If the copies disagree on the speaker, none can be trusted, and the first is marked too.
    """
    copies = defaultdict(list)
    for finding in findings:
        copies[finding.digest].append(finding.utterance)
    return [_mark_duplicate(finding, copies[finding.digest]) for finding in findings]


def mark_unlabelled(findings: Sequence[Finding]) -> list[Finding]:
    """Marks the utterances that have no speaker, unless none has one."""
    if not any(finding.utterance.speaker for finding in findings):
        return list(findings)
    return [
        finding if finding.utterance.speaker else replace(finding, problem="it has no speaker")
        for finding in findings
    ]


def _with_absolute_path(audio: Audio) -> Audio:
    return replace(audio, location=os.path.abspath(audio.location), raw=None)


def mark_leaks(findings: Sequence[Finding], held_out: PathLike) -> list[Finding]:
    """Marks the utterances whose speaker or audio is also in `held_out`, a data directory."""
    held_out_utterances = read_data(held_out, allow_commands=True)
    held_out_speakers = speakers_of(held_out_utterances)
    held_out_audio = {_with_absolute_path(u.audio) for u in held_out_utterances}

    def marked(finding: Finding) -> Finding:
        speaker = finding.utterance.speaker
        if speaker in held_out_speakers:
            return replace(finding, problem=f"its speaker, {speaker}, is also in {held_out}")
        if _with_absolute_path(finding.utterance.audio) in held_out_audio:
            return replace(finding, problem=f"its audio is also in {held_out}")
        return finding

    return [marked(finding) for finding in findings]
