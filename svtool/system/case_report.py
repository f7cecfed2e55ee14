"""A page for a case file, about one comparison.

It follows Morrison et al., "Consensus on validation of forensic voice comparison", 2021.
"""

import math
from collections.abc import Sequence
from pathlib import Path

from svtool.evaluation import pages
from svtool.evaluation.score_plots import TIPPETT_CAPTION, draw_tippett
from svtool.evaluation.validation import Validation
from svtool.system.results import RecordingFacts, Verification

OF_CASE = (
    "The system was calibrated on pairs of recordings that were given to it as this case's "
    "conditions, and these recordings measure like them. Each trial below was calibrated without "
    "its speakers. Whether they stand for the relevant population is the examiner's judgement."
)
OF_TRAINING = (
    "These trials are not in this case's conditions. They are of training speakers whom the models "
    "had not heard, through simulated channels, and they also fitted the calibration. For a "
    "validation that fits the case, run `svtool adapt --questioned` on recordings like these."
)
OF_NOTHING = (
    "This system holds no validation, so nothing here shows that the ratio can be trusted. Run "
    "`svtool adapt --questioned` on recordings like these."
)


def _times(ratio: float) -> str:
    """To two figures, which is more than any validation bears out."""
    return f"{float(f'{ratio:.2g}'):,.10g}"


def _conclusion(result: Verification) -> str:
    likelier, other = ("same", "different") if result.llr >= 0 else ("different", "same")
    bound = "at least" if result.beyond_calibration else "about"
    return (
        f"The measured properties of the recordings are {bound} {_times(math.exp(abs(result.llr)))} "
        f"times as probable under the {likelier}-speaker proposition as under the {other}-speaker "
        f"one. The log₁₀ likelihood ratio is {result.log10_lr:.2f}."
    )


def _propositions(population: str | None) -> str:
    relevant = f": {population}" if population else ", which the examiner has not stated"
    return pages.table(
        [
            ("same speaker", "The speaker of the questioned recording is the known speaker."),
            (
                "different speaker",
                "The speaker of the questioned recording is not the known speaker, but somebody "
                f"else from the relevant population{relevant}.",
            ),
        ]
    )


def _part_used(recording: RecordingFacts) -> str:
    spans = [
        f"{start:g} s to {'the end' if end is None else f'{end:g} s'}"
        for start, end in recording.spans
    ]
    text = ", ".join(spans) or "all"
    return f"{recording.label}: {text}" if recording.label else text


def _recording(role: str, recording: RecordingFacts) -> str:
    """A page is made to be passed on, so it names a file and not its folder."""
    band = "narrow" if recording.narrow_band else "wide"
    facts = {
        "file": Path(recording.name).name,
        "SHA-256": recording.sha256,
        "channel": recording.channel or "all",
        "part used": _part_used(recording),
        "sample rate": f"{recording.sample_rate:,} Hz",
        "net speech": f"{recording.speech_seconds:.1f} s",
        "bandwidth": f"{recording.bandwidth_hz:,.0f} Hz ({band})",
        "SNR": f"{recording.snr_db:g} dB",
        "decay": f"{recording.decay_seconds:g} s",
    }
    if recording.distance is not None:
        facts["distance"] = f"{recording.distance:g} times the usual, from the training voices"
    return pages.heading(role, 3) + pages.table(facts.items())


def _validation(validation: Validation | None, result: Verification) -> list[str]:
    if validation is None:
        return [pages.notice(OF_NOTHING)]
    cllr = f"{validation.cllr:.2f}"
    if validation.cllr_interval is not None:
        cllr += " ({:.2f} to {:.2f} at 95 %, resampling speakers)".format(*validation.cllr_interval)
    facts = {
        "speakers": f"{validation.speakers:,}",
        "same-speaker trials": f"{validation.targets:,}",
        "different-speaker trials": f"{validation.nontargets:,}",
        "misleading evidence: one speaker, and a ratio under 1": (
            f"{100 * validation.misleading_targets:.1f} %"
        ),
        "misleading evidence: two speakers, and a ratio over 1": (
            f"{100 * validation.misleading_nontargets:.1f} %"
        ),
        "Cllr (0 is perfect, and 1 useless)": cllr,
        "minCllr": f"{validation.min_cllr:.2f}",
    }
    tippett = pages.figure(
        "Tippett plot",
        f"{TIPPETT_CAPTION} The dashed line is this comparison.",
        lambda axes: draw_tippett(
            axes, validation.target_llrs, validation.nontarget_llrs, marked=result.llr
        ),
    )
    return [
        pages.paragraph(OF_CASE) if result.adapted_to else pages.notice(OF_TRAINING),
        *pages.cllr_notices(validation.cllr),
        pages.grid([tippett, pages.table(facts.items())]),
    ]


def _without_folders(warning: str, recordings: Sequence[RecordingFacts]) -> str:
    for recording in recordings:
        warning = warning.replace(recording.name, Path(recording.name).name)
    return warning


def case_page(
    result: Verification,
    validation: Validation | None,
    title: str,
    population: str | None,
    provenance: dict[str, object],
) -> str:
    """The page's HTML.

    Args:
        validation: Of the calibration that gave the result.
        population: The relevant population, in the examiner's words.
        provenance: Facts about the system and the program, by name.
    """
    recordings = [*result.known, result.questioned]
    roles = [f"Known {number}" for number in range(1, len(recordings))] + ["Questioned"]
    lowest, highest = result.log10_calibration_range
    parts = [
        pages.heading("Propositions"),
        _propositions(population),
        pages.heading("Result"),
        pages.notice(_conclusion(result)),
        pages.paragraph(
            "That is the strength of the evidence, and not the probability that either proposition "
            f"is true. The calibration bears out log₁₀ ratios from {lowest:.2f} to {highest:.2f}, "
            "and none beyond them is reported."
        ),
        *(pages.notice(_without_folders(warning, recordings)) for warning in result.warnings),
        pages.heading("Recordings"),
        pages.grid(map(_recording, roles, recordings)),
        pages.heading("Validation"),
        *_validation(validation, result),
        pages.heading("System"),
        pages.table(provenance.items()),
    ]
    return pages.document(title, parts)
