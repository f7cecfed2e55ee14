"""validate-data: every problem of a data directory, in one pass."""

import hashlib
import os
from dataclasses import dataclass, replace
from typing import Any

from svtool.corpus import audio
from svtool.corpus.data import Utterance, read_data
from svtool.errors import SvtoolError, UnusableAudio
from svtool.frontend.features import Frontend
from svtool.frontend.options import FrontendOptions
from svtool.paths import PathLike
from svtool.pipeline.extraction import with_channel

# Enough of a front end to find the voiced frames.
PROBE = FrontendOptions(num_mel_bins=3, num_ceps=1, delta_order=0, cmn="none", frame_shift=25)


@dataclass(frozen=True)
class Finding:
    utterance: Utterance
    problem: str = ""
    digest: bytes = b""  # of the samples
    rate: int = 0
    seconds: float = 0.0


def _examine_one(sound: Any, utterance: Utterance, frontend: Frontend) -> Finding:
    digest, samples = hashlib.sha256(), 0

    def noted(block: Any) -> Any:
        nonlocal samples
        digest.update(block)
        samples += len(block)
        return block

    try:
        frontend(map(noted, audio.read_blocks(sound, utterance.audio, PROBE.sample_frequency)))
    except SvtoolError as error:
        return Finding(utterance, " ".join(str(error).split()))
    return Finding(
        utterance, "", digest.digest(), sound.samplerate, samples / PROBE.sample_frequency
    )


def _examine(run: list[Utterance], frontend: Frontend, channel: int | str | None) -> list[Finding]:
    try:
        with audio.open_recording(run[0].audio) as sound:
            sides = (side for u in run for side in with_channel(u, channel, sound.channels))
            return [_examine_one(sound, side, frontend) for side in sides]
    except UnusableAudio as error:
        return [Finding(u, f"{u.audio.location}: {error}") for u in run]


def _mark_duplicates(findings: list[Finding]) -> list[Finding]:
    """One copy is kept. If the copies disagree on the speaker, none can be trusted."""
    copies: dict[bytes, list[Utterance]] = {}
    for finding in findings:
        copies.setdefault(finding.digest, []).append(finding.utterance)

    def marked(finding: Finding) -> Finding:
        own, same = finding.utterance, copies[finding.digest]
        if finding.problem or len(same) == 1:
            return finding
        if rival := next((u for u in same if u.speaker != own.speaker), None):
            return replace(finding, problem=f"duplicate of {rival.id}, which has another speaker")
        return finding if own is same[0] else replace(finding, problem=f"duplicate of {same[0].id}")

    return list(map(marked, findings))


def _mark_leaks(findings: list[Finding], held_out: PathLike) -> list[Finding]:
    """Marks the speakers, and the stretches of audio, that the evaluation data have too."""

    def place(u: Utterance) -> audio.Audio:
        return replace(u.audio, location=os.path.abspath(u.audio.location))

    others = read_data(held_out, allow_commands=True)
    speakers, places = {u.speaker for u in others} - {""}, set(map(place, others))

    def marked(finding: Finding) -> Finding:
        if finding.utterance.speaker in speakers:
            return replace(
                finding, problem=f"its speaker, {finding.utterance.speaker}, is also in {held_out}"
            )
        return (
            replace(finding, problem=f"its audio is also in {held_out}")
            if place(finding.utterance) in places
            else finding
        )

    return list(map(marked, findings))
