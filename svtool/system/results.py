"""The answers that a system gives."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class RecordingFacts:
    """What was used of a recording.

    Attributes:
        path: None unless it was given as one.
        item: Its place among the arguments, such as `known[1]`.
        sha256: Of the whole file, or of an array's bytes.
        channel: Counted from 1.
        start: Of the first span, in seconds.
        end: Of the last. None is the end of the recording.
        spans: Those that were named, if any.
        label: The speaker whose turns they are, if a file of labels gave them.
        sample_rate: None for a voiceprint.
        narrow_band: Whether its speech has no more than a telephone's band, whatever its rate.
        snr_db: Its loud frames over its quiet ones.
        decay_seconds: A blind measure of reverberation. Dry speech has about 0.1.
        distance: From the training population, where 1 is usual. None if the system cannot tell.
        outside_calibration: How it compares with every recording that the calibration has seen.
    """

    path: str | None = None
    item: str
    sha256: str
    channel: int | str | None = None
    start: float = 0.0
    end: float | None = None
    spans: tuple[tuple[float, float | None], ...] = ()
    label: str | None = None
    sample_rate: int | None = None
    speech_seconds: float
    narrow_band: bool
    bandwidth_hz: float
    snr_db: float
    decay_seconds: float
    distance: float | None = None
    outside_calibration: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """What a message calls it."""
        return self.path or self.item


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
        adapted_to: The trials whose calibration from `adapt` gave the ratio; None for the general one.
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
    adapted_to: str | None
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
class Ranking:
    """The best matches for one recording, and the likeliest answer: one of them, or None for nobody."""

    speaker: str | None
    probability_of_nobody: float
    matches: list[Match]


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


def briefly(result: dict[str, Any]) -> dict[str, Any]:
    """The fields of a result for a person to read: without what repeats the command line."""

    def of_recording(facts: dict[str, Any]) -> dict[str, Any]:
        return {
            name: fact for name, fact in facts.items() if name not in ("item", "spans", "label")
        }

    brief = result | {"questioned": of_recording(result["questioned"])}
    if "known" in result:
        brief["known"] = [of_recording(facts) for facts in result["known"]]
    return brief
