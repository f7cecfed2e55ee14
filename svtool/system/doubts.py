"""Reasons to doubt a result: recordings unlike the calibration's, and known ones that disagree."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from svtool.arrays import Ints
from svtool.backend.scoring import UtteranceLoader
from svtool.system.cases import Case, are_in_case
from svtool.system.embeddings import Embeddings
from svtool.system.model import ROWS_PER_BLOCK, System
from svtool.system.results import RecordingFacts

DISAGREEING_LLR = -np.log(10)  # against the speaker's other recordings
MOST_COMPARED = 50  # of one speaker's recordings, as the others


def with_coverage(
    system: System, band: str, embeddings: Embeddings, facts: Sequence[RecordingFacts]
) -> list[RecordingFacts]:
    """The recordings' facts, with how each compares with those that calibrated this band's branch."""
    conditions = system.branches[band].conditions
    own_part = system.part_for(band, embeddings)
    distances = conditions.distance(own_part)
    outside = conditions.outside(own_part)
    return [
        replace(
            recording,
            distance=None if distances is None else round(float(distances[row]), 2),
            outside_calibration=tuple(outside[row]),
        )
        for row, recording in enumerate(facts)
    ]


def _beyond_coverage(name: str, ways: Sequence[str]) -> list[str]:
    return [f"{name} is {' and '.join(ways)} than the calibration covers."] if ways else []


def coverage_warnings(facts: Sequence[RecordingFacts]) -> list[str]:
    """A sentence for each recording that lies outside the calibration."""
    return [
        text for each in facts for text in _beyond_coverage(each.name, each.outside_calibration)
    ]


def _unlike(case: Case, system: System, known: Embeddings, questioned: Embeddings) -> str:
    """How a trial differs from a case's, taken whichever way round is nearer."""
    differences = system.differences_from(case, Embeddings.join([known, questioned]))
    accounts = [
        [
            f"the {role} recording is {way}"
            for row, (role, ways) in enumerate(zip(("known", "questioned"), sides, strict=True))
            for way, applies in ways.items()
            if applies[row]
        ]
        for sides in (differences, differences[::-1])
    ]
    nearer = min(accounts, key=len)
    return f"to {case.name} trials, and here {' and '.join(nearer)}"


def case_of(
    system: System, known: Embeddings, questioned: Embeddings
) -> tuple[Case | None, list[str]]:
    """The case that calibrates a trial of two rows; or none, with a warning if the system has any."""
    (in_case,) = are_in_case(system.case_fits(known), system.case_fits(questioned))
    if in_case.any():
        return system.cases[in_case.argmax()], []
    reasons = "; and ".join(_unlike(case, system, known, questioned) for case in system.cases)
    warning = f"The system was adapted {reasons}. So its general calibration gave this ratio."
    return None, [warning] if system.cases else []


def of_match(system: System, enrolled: Embeddings, questioned: Embeddings, name: str) -> list[str]:
    """The doubts about a questioned recording's ratio against its best match. Each is one row."""
    case, warnings = case_of(system, enrolled, questioned)
    if case:
        return []
    band = system.band_of(bool(system.is_narrow(questioned)[0]))
    (ways,) = system.branches[band].conditions.outside(system.part_for(band, questioned))
    return warnings + _beyond_coverage(name, ways)


def disagreeing(system: System, embeddings: Embeddings, speakers: Sequence[Ints]) -> list[int]:
    """The rows that seem to be of somebody else than the rest of their speaker's.

    Args:
        speakers: The rows of each speaker's known recordings.
    """
    suspects, others = [], []
    for rows in speakers:
        compared = rows[:MOST_COMPARED]
        for row in rows.tolist() if len(rows) > 1 else ():
            suspects.append(row)
            others.append(compared[compared != row])
    odd_ones = []
    for block, models in UtteranceLoader.of(embeddings).enrolments(system, others, ROWS_PER_BLOCK):
        rows, trials = np.array(suspects[block]), np.arange(len(models))
        # A small system's bound may lie above the threshold.
        _, unbounded = system.ratios(models, system.test(embeddings[rows]), trials, trials)
        odd_ones += rows[unbounded < DISAGREEING_LLR].tolist()
    return odd_ones


def disagreement_warning(name: str) -> str:
    """The sentence for a recording that `disagreeing` found."""
    return f"{name} disagrees with the speaker's other known recordings. Check that it is of that speaker."
