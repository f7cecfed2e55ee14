"""The sweeps and timings of Jiang and Leung's study, picked from a recipe's results by name.

A point of a sweep is a system named KIND-BACKEND-betaB or KIND-BACKEND-iterN, or KIND-BACKEND for a
kind that has neither parameter. A timing is one named KIND-componentsM.
Results that lack a metric that the study needs raise KeyError.
"""

import re
from dataclasses import dataclass

from svtool.evaluation.results import Metrics, Results, bounds_of

SWEEP_NAME = re.compile(
    r"(?P<kind>\w+)-(?P<backend>[a-z]+)(-(?P<parameter>beta|iter)(?P<value>\.?\d[\d.e+-]*))?"
)
TIMING_NAME = re.compile(r"(?P<kind>[a-z]+)-components(?P<components>\d+)")
PAPERS_SET = "paper"  # under which the results hold the paper's own


@dataclass(frozen=True)
class SweepPoint:
    """One system's results at one value of a swept parameter.

    Attributes:
        kind: The kind of vector, such as `gsv`.
        backend: The back end, such as `plda`.
        parameter: `beta`, the scale of the relevance factor (eq. 19), or `iter`, the EM iterations.
            None for a kind that has neither.
        value: The parameter's value.
        metrics: The results there.
    """

    kind: str
    backend: str
    parameter: str | None
    value: float
    metrics: Metrics


@dataclass(frozen=True)
class Timing:
    """What one kind of vector costs at one number of components."""

    training_seconds: float  # of one iteration
    extraction_seconds: float
    model_bytes: float


def main_metric(metrics: Metrics) -> str:
    """`eer` for results of verification, and `accuracy` for those of identification."""
    return "eer" if "eer" in metrics else "accuracy"


def error_rate(metrics: Metrics) -> float:
    """The EER of verification, or the share of wrong identifications."""
    return metrics["eer"] if "eer" in metrics else 1 - metrics["accuracy"]


def error_bounds(metrics: Metrics) -> list[float]:
    """The ends of the interval of `error_rate`, ascending, or an empty list if it has none."""
    if "eer" in metrics:
        return sorted(bounds_of(metrics, "eer"))
    return sorted(1 - accuracy for accuracy in bounds_of(metrics, "accuracy"))


def sweep_points(results: Results) -> list[SweepPoint]:
    """The points of every sweep, in the order of the results."""
    points = []
    for (system, set_name), metrics in results.items():
        if set_name != PAPERS_SET and (name := SWEEP_NAME.fullmatch(system)):
            value = float(name["value"] or 0)
            points.append(
                SweepPoint(name["kind"], name["backend"], name["parameter"], value, metrics)
            )
    return points


def timings(results: Results) -> dict[str, dict[int, Timing]]:
    """The timings, by kind of vector and then by number of components."""
    by_kind: dict[str, dict[int, Timing]] = {}
    for system in dict.fromkeys(system for system, _ in results):
        if name := TIMING_NAME.fullmatch(system):
            by_components = by_kind.setdefault(name["kind"], {})
            by_components[int(name["components"])] = _timing(results, system, name["kind"])
    return by_kind


def _timing(results: Results, system: str, kind: str) -> Timing:
    """A system's set `training` describes its model, and each other set is an extraction."""
    training = results[system, "training"]
    extraction_seconds = sum(
        metrics["seconds"]
        for (name, set_name), metrics in results.items()
        if name == system and set_name != "training"
    )
    training_seconds = training["seconds"]
    if kind == "gsv":  # it needs no training beyond the UBM, which all three methods share
        training_seconds = 0.0
    return Timing(training_seconds, extraction_seconds, training["bytes"])
