"""Options that several commands share."""

import re
from dataclasses import dataclass

from svtool.compute.options import CPU, ClusterOptions, DeviceOptions, Resources
from svtool.corpus.options import AudioOptions
from svtool.errors import SvtoolError
from svtool.models.options import MapSettings, Pruning
from svtool.options import Options, Replacing, Seeded, input_file, option
from svtool.paths import PathLike


@dataclass(frozen=True, kw_only=True)
class Reading(Resources, Replacing):
    """Of the commands that read an archive or a data directory."""

    subset: PathLike | None = input_file("Use only the utterances that this list names.", "LIST")


@dataclass(frozen=True, kw_only=True)
class Sharded(Reading):
    """Of the commands whose work a job array can share."""

    shard: str | None = option(
        None, "Do only the Kth of N parts, counted from 1.", metavar="K/N", recorded=False
    )

    @property
    def shard_of(self) -> tuple[int, int]:
        """(K, N), which is (1, 1) for the whole."""
        parts = re.fullmatch(r"(\d{1,6})/(\d{1,6})", self.shard or "1/1")
        if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
            raise SvtoolError(f"--shard is K/N with K from 1 to N, such as 2/8; not {self.shard}.")
        return int(parts[1]), int(parts[2])


@dataclass(frozen=True, kw_only=True)
class Training(Seeded, Reading, ClusterOptions):
    """Of the commands that run EM, here or on a cluster."""


@dataclass(frozen=True, kw_only=True)
class DeviceTraining(DeviceOptions, Training):
    """Of the commands whose EM can also run on a GPU."""

    def check(self) -> None:
        if self.cluster and self.device != CPU:
            raise SvtoolError(
                f"--device {self.device} trains on this machine's GPU, and --cluster on workers' "
                "processors. Give one of them."
            )


@dataclass(frozen=True, kw_only=True)
class AudioReading(AudioOptions, Reading):
    """Of the commands that decode a data directory's audio."""

    max_skipped: float = option(
        0.05, "Fail if more than this fraction is unusable.", low=0, high=1, recorded=False
    )

    def refuse_audio_options(self, reason: str) -> None:
        """Refuses those of these options that matter only where audio is read."""
        # A recipe passes --allow-commands to every step, and a permission need not be used.
        names = [name for name in self.part(AudioOptions).changed() if name != "allow_commands"]
        self.refuse([*names, "max_skipped"], reason)


@dataclass(frozen=True, kw_only=True)
class ShardedAudioReading(AudioReading, Sharded):
    """Of the commands that write a row for each utterance of a data directory."""


@dataclass(frozen=True, kw_only=True)
class Augmenting(Seeded):
    """Of the commands that make perturbed copies."""

    noise_folder: PathLike | None = input_file("Add these noises, not synthetic ones.", "DIR")
    rir_folder: PathLike | None = input_file(
        "Use these impulse responses, not synthetic rooms.", "DIR"
    )


@dataclass(frozen=True, kw_only=True)
class SystemTraining(Augmenting, AudioReading, Training):
    """How `train` reads, perturbs and computes, whatever its plan."""


@dataclass(frozen=True, kw_only=True)
class BackendTraining(Reading):
    """Of the commands that train a back end on vectors."""

    transforms: PathLike | None = input_file(
        "First apply the transforms of this back end.", "MODEL.h5"
    )


@dataclass(frozen=True, kw_only=True)
class ScoringOptions(MapSettings, Pruning, AudioReading):
    """Of `score` and `classify`: the enrolments, and the normalisation."""

    enrol: PathLike | None = input_file("Take the enrolment side from here.", "ENROL.h5")
    enrol_map: PathLike | None = input_file("Lines of `model utterance ...`, as in spk2utt.")
    norm: str | None = option(
        None, "Normalise the scores by a cohort.", choices=("z", "t", "zt", "s", "as")
    )
    cohort: PathLike | None = input_file("Impostors, in the same form as the tests.", "COHORT.h5")
    z_cohort: PathLike | None = input_file(
        "The cohort of tests, in place of --cohort.", "COHORT.h5"
    )
    t_cohort: PathLike | None = input_file(
        "The cohort of models, in place of --cohort.", "COHORT.h5"
    )
    cohort_top: int = option(
        200, "Adaptive S-norm uses so many of the highest cohort scores.", low=2
    )

    @property
    def cohorts(self) -> tuple[PathLike | None, PathLike | None]:
        """The Z and the T cohort, each None if the normalisation has no use for it."""
        z_cohort = None if self.norm == "t" else self.z_cohort or self.cohort
        t_cohort = None if self.norm == "z" else self.t_cohort or self.cohort
        return z_cohort, t_cohort

    def check(self) -> None:
        if not self.norm and any(self.cohorts):
            raise SvtoolError("A cohort is used only with --norm. Say which.")
        enough = any(self.cohorts) if self.norm in ("z", "t") else all(self.cohorts)
        if self.norm and not enough:
            raise SvtoolError(f"--norm {self.norm} needs --cohort.")

    def check_effects(self) -> None:
        if self.norm != "as":
            self.refuse(["cohort_top"], "it is for --norm as")
        if self.norm in ("z", "t"):
            self.refuse(
                ["t_cohort" if self.norm == "z" else "z_cohort"], f"the norm is {self.norm}"
            )
        if self.cohort and self.cohort not in self.cohorts:
            self.refuse(["cohort"], "--z-cohort and --t-cohort take its place")


@dataclass(frozen=True, kw_only=True)
class Importing(Options):
    """Of `convert`: what another toolkit's file does not say."""

    utt2spk: PathLike | None = input_file("Speakers of the imported utterances.")
    ids: PathLike | None = input_file("A line for each row of an imported NumPy matrix.")
    name: str = option(
        "", "Of what made the imported data. Files with different names are not mixed."
    )
    like: PathLike | None = input_file(
        "The data are of the same extractor or front end as this archive or model of ours.",
        "FILE.h5",
    )
    frame_shift: float = option(10.0, "Of imported features, in ms.", low=1e-3)
    mean: PathLike | None = input_file("Of Kaldi's PLDA. Default: a mean.vec beside it.")
    transform: PathLike | None = input_file("Of Kaldi's PLDA. Default: a transform.mat beside it.")

    def check(self) -> None:
        if self.like:
            self.refuse(["name"], "--like says what made the data")


@dataclass(frozen=True, kw_only=True)
class DurationOptions(Replacing):
    """Of training and applying a calibration that follows the durations."""

    durations: tuple[PathLike, ...] = input_file(
        "Side information: an archive, or lines of `id seconds`; may be repeated.", default=()
    )
    enrol_map: PathLike | None = input_file("Gives each model the duration of its utterances.")

    def check_effects(self) -> None:
        if not self.durations:
            self.refuse(["enrol_map"], "there are no --durations")
