"""Find every problem of a data directory, and write a clean copy."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from svtool.commands.declaration import command
from svtool.compute.options import Resources
from svtool.corpus.options import AudioOptions
from svtool.options import Replacing, input_file, option
from svtool.paths import PathLike


@dataclass(frozen=True, kw_only=True)
class ValidateOptions(AudioOptions, Resources, Replacing):
    """Options of `validate-data`."""

    fix: PathLike | None = option(None, "Write a copy without the problems here.", metavar="DIR")
    held_out: PathLike | None = input_file(
        "Evaluation data, whose speakers must not be in DATA.", "DATA"
    )
    audio: bool = option(True, "Read all the audio, not only the lists.")

    def check_effects(self) -> None:
        if not self.audio:
            self.refuse(["channel", "raw_rate"], "no audio is read")


@command(
    usage="DATA",
    example="data/train --fix data/train-clean",
)
def validate_data(data: PathLike, options: ValidateOptions = ValidateOptions()) -> dict[str, Any]:
    """Lists the problems of a data directory, and with `options.fix` writes a copy without them.

    Args:
        data: A data directory, or a folder of audio.
        options: What to check, and where to write the copy.

    Returns:
        The `problems`, each with its utterance's id, and a summary of the usable utterances.
        `valid` says that there were no problems, or that a clean copy was written.
    """
    from svtool.corpus.data import read_data, speakers_of
    from svtool.corpus.writing import write_data
    from svtool.pipeline import validation
    from svtool.pipeline.recordings import with_raw_format
    from svtool.pipeline.running import refuse_overwrite

    if options.fix:
        refuse_overwrite(options.fix, [data, *options.inputs()])
    problems: list[tuple[str, str]] = []

    def note_problem(utterance_id: str, problem: str) -> None:
        problems.append((utterance_id, problem))

    utterances = read_data(data, options.allow_commands, on_problem=note_problem)
    utterances = with_raw_format(utterances, options)
    if options.audio:
        findings = validation.examine_audio(utterances, options.channel)
        findings = validation.mark_duplicates(findings)
    else:
        findings = [validation.Finding(utterance) for utterance in utterances]
    findings = validation.mark_unlabelled(findings)
    if options.held_out:
        findings = validation.mark_leaks(findings, options.held_out)

    problems += [(finding.utterance.id, finding.problem) for finding in findings if finding.problem]
    clean = [finding for finding in findings if not finding.problem]
    usable = [finding.utterance for finding in clean]
    if options.fix:
        write_data(options.fix, "validate-data", usable)
    rates = Counter(f"{finding.rate} Hz" for finding in clean if finding.rate)
    return {
        "valid": not problems or bool(options.fix),
        "usable_utterances": len(usable),
        "speakers": len(speakers_of(usable)),
        "hours": sum(finding.seconds for finding in clean) / 3600 if options.audio else None,
        "sample_rates": dict(rates),
        "mixed_rates": len(rates) > 1,
        "problems": [{"id": name, "problem": problem} for name, problem in sorted(problems)],
    }
