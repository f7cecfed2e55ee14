"""Options that several commands share."""

import re
from dataclasses import dataclass

from svtool.compute.options import ClusterOptions, Resources
from svtool.corpus.options import AudioOptions
from svtool.errors import SvtoolError
from svtool.models.options import MapSettings, Pruning
from svtool.options import Options, Seeded, input_file, option
from svtool.paths import PathLike


@dataclass(frozen=True, kw_only=True)
class Reading(Resources):
    subset: PathLike | None = input_file("Use only the utterances that this list names.", "LIST")


@dataclass(frozen=True, kw_only=True)
class Sharded(Reading):
    shard: str | None = option(
        None, "Do only the Kth of N parts, counted from 1.", metavar="K/N", recorded=False
    )

    @property
    def shard_of(self) -> tuple[int, int]:
        """(K, N), which is (1, 1) for the whole."""
        given = re.fullmatch(r"(\d{1,6})/(\d{1,6})", self.shard or "1/1")
        if not given or not 1 <= int(given[1]) <= int(given[2]):
            raise SvtoolError(f"--shard is K/N with K from 1 to N, such as 2/8; not {self.shard}.")
        return int(given[1]), int(given[2])


@dataclass(frozen=True, kw_only=True)
class Training(Seeded, Reading, ClusterOptions):
    """Of the commands that run EM, here or on a cluster."""


@dataclass(frozen=True, kw_only=True)
class AudioReading(AudioOptions, Reading):
    max_skipped: float = option(
        0.05, "Fail if more than this fraction is unusable.", low=0, high=1, recorded=False
    )


@dataclass(frozen=True, kw_only=True)
class Augmenting(Seeded):
    noise_folder: PathLike | None = input_file("Add these noises, not synthetic ones.", "DIR")
    rir_folder: PathLike | None = input_file(
        "Use these impulse responses, not synthetic rooms.", "DIR"
    )


@dataclass(frozen=True, kw_only=True)
class BackendTraining(Reading):
    """Of the commands that train a back end on vectors."""

    transforms: PathLike | None = input_file(
        "First apply the transforms of this back end.", "MODEL.h5"
    )


@dataclass(frozen=True, kw_only=True)
class ScoringOptions(MapSettings, Pruning, AudioReading):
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
        z, t = self.z_cohort or self.cohort, self.t_cohort or self.cohort
        return None if self.norm == "t" else z, None if self.norm == "z" else t

    def check(self) -> None:
        if not self.norm and any(self.cohorts):
            raise SvtoolError("A cohort is used only with --norm. Say which.")
        if self.norm and sum(map(bool, self.cohorts)) < (1 if self.norm in ("z", "t") else 2):
            raise SvtoolError(f"--norm {self.norm} needs --cohort.")


@dataclass(frozen=True, kw_only=True)
class DurationOptions(Options):
    durations: tuple[PathLike, ...] = input_file(
        "Side information: an archive, or lines of `id seconds`; may be repeated.", default=()
    )
    enrol_map: PathLike | None = input_file("Gives each model the duration of its utterances.")
