"""The answers that a system gives."""

from dataclasses import dataclass

from svtool.system.hearing import RecordingFacts


@dataclass(frozen=True)
class Verification:
    """Whether a questioned recording is of a known speaker.

    Attributes:
        llr: The log of p(recordings | one speaker) / p(recordings | two speakers).
        same_speaker: The decision that costs least at `p_target`, `c_miss` and `c_fa`.
        beyond_calibration: Whether the ratio is more extreme than the calibration's trials bear out.
    """

    llr: float
    llr_base: str
    log10_lr: float
    same_speaker: bool
    threshold: float
    p_target: float
    c_miss: float
    c_fa: float
    beyond_calibration: bool
    calibration_range: list[float]
    known: list[RecordingFacts]
    questioned: RecordingFacts
    model_fingerprint: str


@dataclass(frozen=True)
class Match:
    """An enrolled speaker, with the log-likelihood ratio and the posterior that it is speaking."""

    speaker: str
    llr: float
    probability: float


@dataclass(frozen=True)
class Identification:
    """Who of a gallery is speaking.

    Attributes:
        speaker: None if the likeliest answer is nobody in the gallery.
        matches: The best first.
    """

    speaker: str | None
    probability_of_nobody: float
    p_known: float
    llr_base: str
    matches: list[Match]
    questioned: RecordingFacts
    model_fingerprint: str
