"""The answers that a system gives."""

from dataclasses import dataclass

from svtool.system.hearing import RecordingFacts


@dataclass(frozen=True)
class Verification:
    """Whether a questioned recording is of a known speaker.

    Attributes:
        llr: The log of p(recordings | one speaker) / p(recordings | two speakers), held within
            `calibration_range`. Both are in the base `llr_base`.
        log10_lr: The same in base 10, within `log10_calibration_range`.
        same_speaker: The decision that costs least at `p_target`, `c_miss` and `c_fa`.
        beyond_calibration: Whether the ratio is a bound, the calibration's formula giving more.
        branch: The band whose models were used: wide or telephone.
        warnings: Each reason to doubt the ratio.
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
    log10_calibration_range: list[float]
    branch: str
    known: list[RecordingFacts]
    questioned: RecordingFacts
    model_fingerprint: str
    warnings: list[str]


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
        warnings: Each reason to doubt the ratios.
    """

    speaker: str | None
    probability_of_nobody: float
    p_known: float
    llr_base: str
    matches: list[Match]
    questioned: RecordingFacts
    model_fingerprint: str
    warnings: list[str]
