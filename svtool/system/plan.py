"""The plan that `svtool train` follows. conf/system.toml is the default, and explains each part."""

import tomllib
from dataclasses import dataclass, replace

import numpy as np

from svtool.backend.options import PldaSettings, TransformSettings
from svtool.embedders.options import VectorSettings
from svtool.errors import SvtoolError
from svtool.frontend.options import ChannelSettings, FrontendOptions
from svtool.models.gmm import Gmm
from svtool.models.kinds import AligningModel, kind_name
from svtool.models.mfa import Mfa
from svtool.models.options import MfaSettings, TvmSettings, UbmSettings
from svtool.models.tvm import Tvm
from svtool.options import Options, option
from svtool.paths import INSTALLED, PathLike
from svtool.system.options import TELEPHONE_RATE, ListeningSettings
from svtool.system.tables import Table
from svtool.text import read_chunks

DEFAULT_PLAN = INSTALLED / "conf" / "system.toml"
WIDE_BAND_RATE = 16000
TOP_OF_BAND = 0.475  # of the sample rate: resamplers have begun to cut above it
MODEL_CLASSES: dict[str, type[AligningModel]] = {"tvm": Tvm, "mfa": Mfa, "ubm": Gmm}
PLAN_TABLES = (
    "listening",
    "examples",
    "channels",
    "harsh_channels",
    "calibration",
    "scorer",
    "extractor",
    "network",
    "every_member",
    "wide",
    "telephone",
)
MEMBER_STAGES = ("extract_mfcc", "train_ubm", "train_tvm", "train_mfa", "extract_vectors")


@dataclass(frozen=True)
class Sizes:
    """What a plan leaves to the data, or to the command line.

    Attributes:
        components: Of a UBM, before a member's factor.
        rank: Of a TVM, before a member's factor.
        copies: Perturbed copies of a recording.
        sample_rate: Of the wide-band members' front ends.
    """

    components: int
    rank: int
    copies: int
    sample_rate: int

    @classmethod
    def for_data(cls, hours: float, recordings: int) -> "Sizes":
        """The sizes that suit so much audio."""
        components = 2 ** int(np.clip(np.log2(24 * np.sqrt(hours)), 4, 9))
        examples = max(recordings, hours * 3600 / 20)  # long recordings are cut into several
        rank = int(np.clip(examples / 8, 30, 200))
        return cls(components, rank, 6 if hours < 100 else 3, WIDE_BAND_RATE)


@dataclass(frozen=True, kw_only=True)
class ExampleSettings(Options):
    """The plan's [examples]: what the members are trained on."""

    perturbed_per_speaker: int = option(20, "Recordings that get perturbed copies.", low=2)
    perturbed_per_hour: float = option(300.0, "Of speech: the most that do, in all.", low=0)
    least_perturbed: int = option(1000, "That may, however few the hours.", low=0)
    speeds: tuple[float, ...] = option((1.0, 0.9, 1.1), "That those copies take in turn.")
    crop_chance: float = option(0.3, "That such a copy is of a short part.", low=0, high=1)
    shortest_crop: float = option(0.6, "In seconds.", low=0.3)
    longest_crop: float = option(5.0, "In seconds.", low=0.3)
    longest_at_other_speed: float = option(6.0, "In seconds.", low=0.3)
    longest_seconds: float = option(40.0, "Longer speech is cut into pieces.", low=1)
    shortest_piece: float = option(3.0, "In seconds.", low=0.5)
    longest_piece: float = option(30.0, "In seconds.", low=0.5)
    ubm_seconds_per_component: float = option(10.0, "Of audio for the UBMs.", low=0.1)
    fold_examples_per_rank: int = option(25, "The most that train a fold's TVM.", low=2)
    longest_vector: int = option(400, "Longer supervectors are shortened by PCA.", low=2)

    def check(self) -> None:
        if self.speeds[:1] != (1,) or not all(0.5 <= speed <= 2 for speed in self.speeds):
            raise SvtoolError("speeds start with 1, and lie between 0.5 and 2.")
        if self.shortest_crop > self.longest_crop:
            raise SvtoolError("shortest-crop can be at most longest-crop.")
        if not self.shortest_piece <= self.longest_piece <= self.longest_seconds:
            raise SvtoolError("shortest-piece, longest-piece and longest-seconds must rise.")


@dataclass(frozen=True, kw_only=True)
class CalibrationSettings(Options):
    """The plan's [calibration]: which speakers are held out, and how their scores are fitted."""

    folds: int = option(3, "Into which the speakers are dealt.", low=2, high=6)
    enough_speakers: int = option(100, "For one fold to do.", low=2)
    tested_per_speaker: int = option(20, "Recordings in the held-out trials.", low=2)
    shared_copies: int = option(3, "Of each, through a channel that others share.", low=1, high=20)
    harsh_copies: int = option(0, "More of those, through [harsh-channels].", low=0, high=20)
    shared_weight: float = option(2.0, "Of their trials, beside each other kind.", low=0.01)
    other_population_chance: float = option(0.4, "That such a channel has a speed.", low=0, high=1)
    least_speed: float = option(0.85, "Of such a channel.", low=0.5, high=1)
    greatest_speed: float = option(1.35, "Of such a channel.", low=1, high=2)
    cohort: int = option(600, "Training examples that each recording is scored against.", low=20)
    cohort_share: float = option(0.04, "Of those, the best that count.", low=0.01, high=1)
    channel_share: float = option(0.1, "Of the dimensions, those for channels.", low=0, high=1)
    penalty: float = option(0.1, "On the squared weights, divided by the speakers.", low=1e-12)


@dataclass(frozen=True, kw_only=True)
class _MemberKeys(Options):
    name: str = option("", "For the log.")
    model: str = option("tvm", "What gives the vector.", choices=MODEL_CLASSES)
    components_factor: float = option(1.0, "Times the data's components.", low=1e-3)
    rank_factor: float = option(1.0, "Times the data's rank.", low=1e-3)


@dataclass(frozen=True, kw_only=True)
class _ScorerKeys(Options):
    examples: str = option("all", "What it is trained on.", choices=("recorded", "all"))


@dataclass(frozen=True)
class MemberPlan:
    """The settings of each stage that trains one member.

    Attributes:
        model: What is trained on top of the UBM, if anything.
        vectors: With the kind named.
    """

    name: str
    frontend: FrontendOptions
    ubm: UbmSettings
    model: TvmSettings | MfaSettings | None
    vectors: VectorSettings


@dataclass(frozen=True)
class ScorerPlan:
    """A back end that every member gets: PLDA, or cosine scoring after some transforms."""

    settings: PldaSettings | TransformSettings
    with_perturbed: bool


@dataclass(frozen=True)
class BandPlan:
    """The branch for one band.

    Attributes:
        channels: Of its perturbed copies.
        harsh_channels: Of some shared copies, which are calibrated on and never trained on.
        has_calls: Whether its recordings also get copies that have only been through a telephone.
    """

    members: tuple[MemberPlan, ...]
    channels: ChannelSettings
    harsh_channels: ChannelSettings
    has_calls: bool


@dataclass(frozen=True)
class Plan:
    """A plan, read for data of some size.

    Attributes:
        text: The file, which the system keeps.
        extractor_vectors: The vector to take from a model that the user gives.
        network_scorers: The back ends of a network, in place of `scorers`.
    """

    text: str
    sizes: Sizes
    listening: ListeningSettings
    examples: ExampleSettings
    calibration: CalibrationSettings
    scorers: tuple[ScorerPlan, ...]
    network_scorers: tuple[ScorerPlan, ...]
    extractor_vectors: VectorSettings
    wide: BandPlan
    telephone: BandPlan


def read_plan_text(path: PathLike | None) -> str:
    """The text of a plan, or of the default one."""
    return "".join(text for _, text in read_chunks(path or DEFAULT_PLAN))


def read_plan(path: PathLike | None, sizes: Sizes, has_network: bool = False) -> Plan:
    """Reads a plan, or the default one, and refuses any key or value that it could not follow."""
    text = read_plan_text(path)
    where = str(path or DEFAULT_PLAN)
    try:
        plan = Table.of(tomllib.loads(text), where)
    except tomllib.TOMLDecodeError as error:
        raise SvtoolError(f"{where} is not TOML: {error}.") from None
    plan.require_only(PLAN_TABLES)
    plan.table("extractor").require_only(["extract_vectors"])
    if not plan.tables("scorer"):
        raise SvtoolError(f"{where} has no [[scorer]].")
    network = plan.table("network")
    network.require_only(["calibration", "scorer"])
    calibration = plan.table("calibration").settings(CalibrationSettings)
    with_network = network.table("calibration").over(plan.table("calibration"))
    network_calibration = with_network.settings(CalibrationSettings)
    return Plan(
        text,
        sizes,
        plan.table("listening").settings(ListeningSettings),
        plan.table("examples").settings(ExampleSettings),
        network_calibration if has_network else calibration,
        tuple(map(_scorer, plan.tables("scorer"))),
        tuple(map(_scorer, network.tables("scorer") or plan.tables("scorer"))),
        plan.table("extractor").table("extract_vectors").settings(VectorSettings),
        wide=_band(plan, "wide", sizes),
        telephone=_band(plan, "telephone", replace(sizes, sample_rate=TELEPHONE_RATE)),
    )


def _band(plan: Table, name: str, sizes: Sizes) -> BandPlan:
    table = plan.table(name)
    table.require_only(["channels", "member"])
    shared = plan.table("every_member")
    channels = table.table("channels").over(plan.table("channels"))
    return BandPlan(
        tuple(_member(member, shared, sizes) for member in table.tables("member")),
        channels.settings(ChannelSettings),
        plan.table("harsh_channels").over(channels).settings(ChannelSettings),
        has_calls=name == "telephone",
    )


def _scorer(table: Table) -> ScorerPlan:
    keys = table.without(["train_plda", "train_cosine"]).settings(_ScorerKeys)
    if ("train_plda" in table) == ("train_cosine" in table):
        raise SvtoolError(f"{table.where} needs either a train-plda or a train-cosine table.")
    settings: TransformSettings
    if "train_plda" in table:
        settings = table.table("train_plda").settings(PldaSettings)
    else:
        settings = table.table("train_cosine").settings(TransformSettings)
    return ScorerPlan(settings, with_perturbed=keys.examples == "all")


def _member(table: Table, shared: Table, sizes: Sizes) -> MemberPlan:
    def stage(name: str) -> Table:
        return table.table(name).over(shared.table(name))

    keys = table.over(shared).without(MEMBER_STAGES).settings(_MemberKeys)
    for model_name in ("tvm", "mfa"):
        if f"train_{model_name}" in table and keys.model != model_name:
            raise SvtoolError(f'{table.where}: train-{model_name} needs model = "{model_name}".')
    frontend = stage("extract_mfcc").settings(FrontendOptions, sample_frequency=sizes.sample_rate)
    if "high_freq" not in stage("extract_mfcc"):
        frontend = replace(frontend, high_freq=TOP_OF_BAND * frontend.sample_frequency)
    components = max(1, int(sizes.components * keys.components_factor))
    model: TvmSettings | MfaSettings | None = None
    if keys.model == "tvm":
        rank = max(2, int(sizes.rank * keys.rank_factor))
        model = stage("train_tvm").settings(TvmSettings, rank=rank)
    elif keys.model == "mfa":
        model = stage("train_mfa").settings(MfaSettings)
    vectors = stage("extract_vectors").settings(VectorSettings)
    try:
        vectors = replace(vectors, kind=kind_name(MODEL_CLASSES[keys.model], vectors))
    except SvtoolError as error:
        raise SvtoolError(f"{table.where}: {error}") from None
    return MemberPlan(
        keys.name or keys.model,
        frontend,
        stage("train_ubm").settings(UbmSettings, components=components),
        model,
        vectors,
    )
