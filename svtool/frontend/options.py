"""Options of the front end. Names are Kaldi's where they mean the same."""

from dataclasses import dataclass, fields
from typing import Any, Self

from svtool import limits
from svtool.errors import SvtoolError
from svtool.options import Options, flag_name, option

# The classes that --features and --vad choose from. See FeatureExtractor and SpeechDetector in
# features.py. They are named as text, so that help imports none of them.
FEATURE_EXTRACTORS = {
    "mfcc": "svtool.frontend.mfcc:Mfcc",
    "fbank": "svtool.frontend.fbank:FilterBank",
}
SPEECH_DETECTORS = {
    "relative": "svtool.frontend.energy_detectors:RelativeEnergy",
    "kaldi": "svtool.frontend.energy_detectors:KaldiEnergy",
    "speech": "svtool.frontend.speech:TrainedDetector",
    "none": "svtool.frontend.energy_detectors:EveryFrame",
}
WINDOWS = ("povey", "hamming", "hanning", "blackman", "rectangular")
DETECTORS_OWN_OPTIONS = {
    "relative": (
        "vad_range",
        "vad_loud_quantile",
        "vad_loud_seconds",
        "vad_noise_quantile",
        "vad_noise_margin",
        "vad_least_range",
    ),
    "kaldi": (
        "vad_energy_threshold",
        "vad_energy_mean_scale",
        "vad_frames_context",
        "vad_proportion_threshold",
    ),
    "speech": (
        "speech_threshold",
        "speech_release",
        "speech_least_pause",
        "speech_least_span",
        "speech_margin",
    ),
}


@dataclass(frozen=True, kw_only=True)
class FramingOptions(Options):
    """How samples are cut into frames."""

    sample_frequency: int = option(
        16000, "Rate in Hz to which all audio is resampled.", low=2000, high=limits.SAMPLE_RATE
    )
    frame_length: float = option(25.0, "Frame length in ms.", low=2, high=500)
    frame_shift: float = option(10.0, "Frame shift in ms.", low=1, high=500)
    snip_edges: bool = option(True, "Keep only whole frames; else reflect the signal at its ends.")
    window_type: str = option("povey", "Window.", choices=WINDOWS)
    preemphasis_coefficient: float = option(0.97, "Pre-emphasis.", low=0, high=1)
    remove_dc_offset: bool = option(True, "Subtract each frame's mean.")

    @property
    def frame_samples(self) -> int:
        return int(self.sample_frequency * self.frame_length / 1000)

    @property
    def shift_samples(self) -> int:
        return int(self.sample_frequency * self.frame_shift / 1000)


@dataclass(frozen=True, kw_only=True)
class BandOptions(FramingOptions):
    """How a frame's spectrum is divided into bands."""

    filter_bank: str = option(
        "kaldi",
        "Kaldi's mel triangles, librosa's (Slaney's scale, in dB), or evenly spaced ones.",
        choices=("kaldi", "librosa", "linear"),
    )
    num_mel_bins: int = option(40, "Bands.", low=3, high=512)
    low_freq: float = option(20.0, "Lowest frequency in Hz.", low=0)
    high_freq: float = option(-400.0, "Highest frequency in Hz; up to 0, an offset from Nyquist.")
    full_scale: float = option(
        32768.0,
        "Of the samples, for all but librosa's bands. It sets the floor of their logs.",
        low=1,
    )

    @property
    def top_frequency(self) -> float:
        """The upper edge of the highest band, in Hz."""
        return self.high_freq if self.high_freq > 0 else self.sample_frequency / 2 + self.high_freq

    def check_effects(self) -> None:
        if self.filter_bank == "librosa":
            self.refuse(["full_scale"], "librosa's bands have their own")

    def check(self) -> None:
        if not self.low_freq < self.top_frequency <= self.sample_frequency / 2:
            raise SvtoolError(
                f"--low-freq and --high-freq give {self.low_freq:g} to {self.top_frequency:g} Hz, "
                f"which is no band below half of --sample-frequency {self.sample_frequency}."
            )


@dataclass(frozen=True, kw_only=True)
class CepstraOptions(Options):
    """The options that only MFCCs have."""

    num_ceps: int = option(20, "Cepstra, the zeroth included.", low=1)
    cepstral_lifter: float = option(22.0, "Liftering constant; 0 for none.", low=0)


@dataclass(frozen=True, kw_only=True)
class SpeechSettings(Options):
    """How the trained detector's probabilities become spans of speech."""

    speech_threshold: float = option(0.5, "Probability at which speech starts.", low=0, high=1)
    speech_release: float = option(0.35, "Probability below which it stops.", low=0, high=1)
    speech_least_pause: float = option(0.25, "Shorter pauses, in seconds, are kept.", low=0)
    speech_least_span: float = option(0.2, "Shorter sounds, in seconds, are dropped.", low=0)
    speech_margin: float = option(0.06, "Seconds kept before and after speech.", low=0)

    def check(self) -> None:
        if self.speech_release > self.speech_threshold:
            raise SvtoolError("--speech-release can be at most --speech-threshold.")


@dataclass(frozen=True, kw_only=True)
class DetectorOptions(SpeechSettings):
    """Which frames count as speech."""

    vad: str = option(
        "relative",
        "Voice detection: by --vad-range, which ignores the gain; by Kaldi's threshold; by a trained "
        "detector of speech, which also drops tones and music; or none.",
        choices=SPEECH_DETECTORS,
    )
    vad_range: float = option(30.0, "Keep frames within this many dB of the loud ones.", low=1)
    vad_loud_quantile: float = option(0.95, "The level of the loud frames.", low=0.5, high=1)
    vad_loud_seconds: float = option(
        5.0, "At most so much of a long recording is louder than that level.", low=0
    )
    vad_noise_quantile: float = option(0.05, "The level of the noise.", low=0, high=0.5)
    vad_noise_margin: float = option(3.0, "Keep frames this many dB above the noise.", low=0)
    vad_least_range: float = option(10.0, "Noise narrows the range to no less, in dB.", low=0)
    vad_energy_threshold: float = option(5.5, "Constant term of Kaldi's log-energy threshold.")
    vad_energy_mean_scale: float = option(0.5, "Weight of the mean log energy in it.", low=0)
    vad_frames_context: int = option(0, "Frames on each side that vote with it.", low=0, high=1000)
    vad_proportion_threshold: float = option(
        0.6, "The share of those that must pass the threshold.", low=1e-9, high=1
    )
    silent_power: float = option(
        0.5, "A frame with less power, in 16-bit steps squared, is silent.", low=1e-9
    )

    @classmethod
    def of_given(cls, given: dict[str, Any]) -> Self:
        """Kaldi's vad.conf names no detector, so its options choose Kaldi's."""
        if "vad" not in given and given.keys() & DETECTORS_OWN_OPTIONS["kaldi"]:
            given = given | {"vad": "kaldi"}
        return super().of_given(given)

    def check_effects(self) -> None:
        for detector, names in DETECTORS_OWN_OPTIONS.items():
            if self.vad != detector:
                self.refuse(names, f"it is for --vad {detector}")


@dataclass(frozen=True, kw_only=True)
class NormalisationOptions(Options):
    """Time derivatives, and what is done against the channel."""

    delta_order: int = option(2, "Orders of time derivative to append.", low=0, high=3)
    delta_window: int = option(2, "Frames on each side of a derivative.", low=1, high=20)
    cmn: str = option(
        "utterance",
        "Subtract the utterance's mean, a sliding mean, only the gain or nothing; or warp each "
        "feature to a Gaussian.",
        choices=("utterance", "sliding", "gain", "none", "warp"),
    )
    cmn_window: int = option(300, "Frames in the sliding or warping window.", low=2, high=100_000)
    norm_vars: bool = option(False, "With an utterance or sliding mean, normalise variances too.")

    def check(self) -> None:
        if self.norm_vars and self.cmn not in ("utterance", "sliding"):
            raise SvtoolError(f"--norm-vars needs --cmn utterance or sliding, not {self.cmn}.")

    def check_effects(self) -> None:
        if self.cmn not in ("sliding", "warp"):
            self.refuse(["cmn_window"], "it is for --cmn sliding or warp")
        if not self.delta_order:
            self.refuse(["delta_window"], "there are no derivatives")


@dataclass(frozen=True, kw_only=True)
class FrontendOptions(BandOptions, CepstraOptions, DetectorOptions, NormalisationOptions):
    """All that decides a recording's features. It is stored with them, and with their models."""

    features: str = option(
        "mfcc", "Mel cepstra, or the log energies of the bands.", choices=FEATURE_EXTRACTORS
    )
    use_energy: bool | None = option(
        None,
        "Put the frame's log energy first: in place of the zeroth cepstrum, or before the bands. "
        "Default: only with mfcc, as in Kaldi.",
    )

    def __post_init__(self) -> None:
        if self.use_energy is None:
            object.__setattr__(self, "use_energy", self.features == "mfcc")
        super().__post_init__()

    def check(self) -> None:
        if self.features != "mfcc":
            for name in self.part(CepstraOptions).changed():
                raise SvtoolError(
                    f"{flag_name(name)} has no meaning for --features {self.features}. Leave it out."
                )
        elif self.num_ceps > self.num_mel_bins:
            raise SvtoolError(
                f"--num-ceps {self.num_ceps} needs as many bands; raise --num-mel-bins "
                f"({self.num_mel_bins}) or lower --num-ceps."
            )


@dataclass(frozen=True, kw_only=True)
class KaldiOnlyOptions(Options):
    """Options that Kaldi's files have. Each is read if it asks for what svtool always does."""

    dither: float = option(0.0, "Kaldi's. Only 0.", recorded=False)
    energy_floor: float = option(0.0, "Kaldi's. Only 0.", recorded=False)
    raw_energy: bool = option(True, "Kaldi's. Only true.", recorded=False)
    htk_compat: bool = option(False, "Kaldi's. Only false.", recorded=False)
    round_to_power_of_two: bool = option(True, "Kaldi's. Only true.", recorded=False)
    allow_downsample: bool = option(True, "Kaldi's. Only true.", recorded=False)
    allow_upsample: bool = option(True, "Kaldi's. Only true.", recorded=False)

    def check(self) -> None:
        for spec in fields(KaldiOnlyOptions):
            if getattr(self, spec.name) != spec.default:
                raise SvtoolError(
                    f"svtool has only {flag_name(spec.name)}={str(spec.default).lower()}. Leave it out."
                )


@dataclass(frozen=True, kw_only=True)
class ChannelSettings(Options):
    """The range of the synthetic channels that perturbed copies go through."""

    equaliser_db: float = option(4.0, "Deviation of a microphone's peaks and dips.", low=0, high=20)
    room_chance: float = option(0.6, "Of a room.", low=0, high=1)
    longest_decay: float = option(0.6, "A room's reverberation time, in seconds.", low=0.15, high=3)
    least_direct_db: float = option(3.0, "Direct sound over reflections.", low=-20, high=20)
    noise_chance: float = option(0.8, "Of noise.", low=0, high=1)
    least_snr_db: float = option(10.0, "Speech over noise.", low=-10, high=36)
    music_share: float = option(
        0.0, "Of the synthetic noises, those that are music.", low=0, high=1
    )
    low_pass_chance: float = option(0.0, "Of losing the top of the band.", low=0, high=1)
    telephone_chance: float = option(0.05, "Of a telephone's band and codec.", low=0, high=1)
