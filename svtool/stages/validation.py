"""validate-data: every problem of a data directory, in one pass."""

import hashlib
import os
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from svtool.corpus import audio
from svtool.corpus.channels import parse_channel
from svtool.corpus.data import Utterance, by_recording, read_data
from svtool.corpus.writing import write_data
from svtool.errors import SvtoolError, UnusableAudio
from svtool.frontend.features import Frontend
from svtool.options.base import PathLike
from svtool.options.data import ValidateOptions
from svtool.options.frontend import FrontendOptions
from svtool.stages.base import refuse_overwrite, stage
from svtool.stages.extraction import map_recordings, with_channel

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


@stage()
def validate_data(data: PathLike, options: ValidateOptions = ValidateOptions()) -> dict[str, Any]:
    """Lists the problems. `valid` says that there were none, or that a clean copy was written."""
    if options.fix:
        refuse_overwrite(options.fix, [data, *options.inputs()])
    problems: list[tuple[str, str]] = []
    utterances = read_data(data, options.allow_commands, lambda *problem: problems.append(problem))
    findings = [Finding(u) for u in utterances]
    if options.audio:
        frontend, channel, runs = (
            Frontend(PROBE),
            parse_channel(options.channel),
            by_recording(utterances),
        )
        examined = map_recordings(lambda run: _examine(run, frontend, channel), runs, "reading")
        findings = _mark_duplicates([f for own in examined for f in own])
    if any(u.speaker for u in utterances):
        findings = [
            f if f.utterance.speaker else replace(f, problem="it has no speaker") for f in findings
        ]
    if options.held_out:
        findings = _mark_leaks(findings, options.held_out)
    problems += [(f.utterance.id, f.problem) for f in findings if f.problem]
    clean = [f for f in findings if not f.problem]
    if options.fix:
        write_data(options.fix, [f.utterance for f in clean])
    rates = Counter(f"{f.rate} Hz" for f in clean if f.rate)
    return {
        "valid": not problems or bool(options.fix),
        "usable_utterances": len(clean),
        "speakers": len({f.utterance.speaker for f in clean} - {""}),
        "hours": sum(f.seconds for f in clean) / 3600 if options.audio else None,
        "sample_rates": dict(rates),
        "mixed_rates": len(rates) > 1,
        "problems": [{"id": name, "problem": problem} for name, problem in sorted(problems)],
    }
