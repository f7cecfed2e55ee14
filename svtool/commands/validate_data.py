"""Find every problem of a data directory, and write a clean copy."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from svtool.commands.declaration import command
from svtool.compute.options import Resources
from svtool.corpus.options import AudioOptions
from svtool.options import input_file, option
from svtool.paths import PathLike


@dataclass(frozen=True, kw_only=True)
class ValidateOptions(AudioOptions, Resources):
    fix: PathLike | None = option(None, "Write a copy without the problems here.", metavar="DIR")
    held_out: PathLike | None = input_file(
        "Evaluation data, whose speakers must not be in DATA.", "DATA"
    )
    audio: bool = option(True, "Read all the audio, not only the lists.")


@command(
    usage="DATA",
    example="data/train --fix data/train-clean",
)
def validate_data(data: PathLike, options: ValidateOptions = ValidateOptions()) -> dict[str, Any]:
    """Lists the problems. `valid` says that there were none, or that a clean copy was written."""
    from svtool.corpus.channels import parse_channel
    from svtool.corpus.data import by_recording, read_data
    from svtool.corpus.writing import write_data
    from svtool.frontend.features import Frontend
    from svtool.pipeline.extraction import map_recordings
    from svtool.pipeline.running import refuse_overwrite
    from svtool.pipeline.validation import PROBE, Finding, _examine, _mark_duplicates, _mark_leaks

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
