"""Options of the tools for data directories."""

from dataclasses import dataclass

from svtool.errors import SvtoolError
from svtool.options.base import Options, PathLike, Reading, Resources, Seeded, input_file, option
from svtool.options.frontend import AudioOptions


@dataclass(frozen=True, kw_only=True)
class PrepareOptions(Options):
    pattern: str | None = option(
        None,
        "Finds (?P<speaker>...) and (?P<session>...) in each path below ROOT.",
        metavar="REGEX",
    )
    table: PathLike | None = input_file(
        "Lines of `path speaker session`, in place of a pattern. For sre08: `segment-A tel|mic|itv`."
    )
    speakers: int | None = option(
        None, "Train on the first so many; 0 for all. Default: the paper's.", low=0
    )
    train_sessions: int | None = option(None, "A speaker's first so many sessions train.", low=1)
    test_sessions: int | None = option(None, "The next so many test.", low=1)
    ubm_speakers: int = option(100, "VoxCeleb1: speakers of the UBM's set; 0 for all.", low=0)
    lists: PathLike | None = input_file(
        "The folder with the corpus's trial lists, if not ROOT.", "DIR"
    )


@dataclass(frozen=True, kw_only=True)
class SubsetOptions(Seeded):
    subset: PathLike | None = input_file("Keep the utterances that this list names.", "LIST")
    speaker_list: PathLike | None = input_file("Keep the speakers that this list names.", "LIST")
    gender: str | None = option(None, "Keep one gender, by spk2gender.", choices=("m", "f"))
    speakers: int | None = option(None, "Keep so many speakers, drawn at random.", low=1)
    per_speaker: int | None = option(
        None, "Keep so many utterances of each, drawn at random.", low=1
    )
    invert: bool = option(False, "Write the utterances that would have been left out.")
    first_seconds: float | None = option(
        None, "Cut each utterance to its first so many seconds.", low=0.1
    )


@dataclass(frozen=True, kw_only=True)
class TrialsOptions(Options):
    enrol: PathLike | None = input_file("Enrol these utterances, not those of DATA.", "DATA")
    by_speaker: bool = option(False, "Models are the speakers of --enrol; score with its spk2utt.")
    thin: int = option(1, "Take non-targets from every Nth pair only.", low=1, metavar="N")
    same_session: bool = option(False, "Also take targets from within one session.")
    cross_gender: bool = option(False, "Also take non-targets across genders.")

    def check(self) -> None:
        if self.by_speaker and not self.enrol:
            raise SvtoolError(
                "--by-speaker needs --enrol, so that no test is part of its own model."
            )


@dataclass(frozen=True, kw_only=True)
class ValidateOptions(AudioOptions, Resources):
    fix: PathLike | None = option(None, "Write a copy without the problems here.", metavar="DIR")
    held_out: PathLike | None = input_file(
        "Evaluation data, whose speakers must not be in DATA.", "DATA"
    )
    audio: bool = option(True, "Read all the audio, not only the lists.")


@dataclass(frozen=True, kw_only=True)
class VoicesOptions(Seeded):
    speakers: int = option(
        48, "Voices; a third of them are kept for evaluation.", low=6, high=10_000
    )
    utterances: int = option(12, "Of each voice, in three sessions.", low=3, high=1000)
    seconds: float = option(4.0, "Length of an utterance.", low=0.5, high=600)


@dataclass(frozen=True, kw_only=True)
class ConvertOptions(Reading):
    utt2spk: PathLike | None = input_file("Speakers of the imported utterances.")
    ids: PathLike | None = input_file("A line for each row of an imported NumPy matrix.")
    name: str = option(
        "", "Of what made the imported data. Files with different names are not mixed."
    )
    frame_shift: float = option(10.0, "Of imported features, in ms.", low=1e-3)
