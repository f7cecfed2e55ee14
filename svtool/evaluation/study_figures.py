"""The figures of Jiang and Leung's study, from a recipe's results."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from svtool.evaluation.plotting import new_figure
from svtool.evaluation.results import Results
from svtool.evaluation.significance import least_significant_difference
from svtool.evaluation.study import SweepPoint, Timing, main_metric, sweep_points, timings

PARAMETER_LABELS = {"beta": "β", "iter": "EM iterations"}
PAPER_TRIALS = {"Ahumada": 1200, "Kingline081": 1998, "VoxCeleb1": 37720}
MARKERS = "os^vDPX*<>"


def study_figures(results: Results) -> dict[str, Figure]:
    """The figures that the results allow, by name: one for each back end, `time`, `significance`."""
    figures = {}
    points = sweep_points(results)
    for backend in dict.fromkeys(point.backend for point in points):
        figures[backend] = _sweep_figure([point for point in points if point.backend == backend])
    timings_by_kind = timings(results)
    if timings_by_kind:
        figures["time"] = _timing_figure(timings_by_kind)
    if points:
        figures["significance"] = _significance_figure(int(points[0].metrics["trials"]))
    return figures


def _panel_of(point: SweepPoint) -> str:
    """A kind that has no parameter is drawn among the other supervectors."""
    return point.parameter or "beta"


def _sweep_figure(points: list[SweepPoint]) -> Figure:
    """One back end's sweeps, with a panel for each swept parameter."""
    swept = {_panel_of(point) for point in points}
    parameters = [parameter for parameter in PARAMETER_LABELS if parameter in swept]
    figure = new_figure(len(parameters), width=6)
    for axes, parameter in zip(figure.axes, parameters, strict=True):
        _draw_sweeps(axes, points, parameter)
    return figure


def _draw_sweeps(axes: Axes, points: list[SweepPoint], parameter: str) -> None:
    """Draws a line for each kind of vector that is swept over `parameter`."""
    drawn = [point for point in points if _panel_of(point) == parameter]
    for index, kind in enumerate(dict.fromkeys(point.kind for point in drawn)):
        line = sorted((point for point in drawn if point.kind == kind), key=attrgetter("value"))
        percentages = [100 * point.metrics[main_metric(point.metrics)] for point in line]
        style: dict[str, Any] = {"color": f"C{index}", "label": kind}
        if line[0].parameter is None:
            axes.axhline(percentages[0], linestyle="--", **style)
        else:
            marker = MARKERS[index % len(MARKERS)]
            axes.plot([point.value for point in line], percentages, marker=marker, **style)
    axes.set(
        xscale="log" if parameter == "beta" else "linear",
        xlabel=PARAMETER_LABELS[parameter],
        ylabel="EER (%)" if "eer" in points[0].metrics else "accuracy (%)",
        title=f"Back end: {points[0].backend}",
    )
    ticks = sorted({point.value for point in drawn if point.parameter})
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.minorticks_off()
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def _timing_figure(timings_by_kind: dict[str, dict[int, Timing]]) -> Figure:
    """Training time, extraction time and the model's size, against the number of components."""
    figure = new_figure(3, width=4.0)
    training_axes, extraction_axes, size_axes = figure.axes

    def draw(axes: Axes, label: str, measure: Callable[[Timing], float]) -> None:
        for index, (kind, by_components) in enumerate(timings_by_kind.items()):
            sizes = sorted(by_components)
            values = [measure(by_components[size]) for size in sizes]
            if any(values):  # a logarithmic axis cannot show the supervector's zero training time
                marker = MARKERS[index % len(MARKERS)]
                axes.loglog(sizes, values, color=f"C{index}", marker=marker, label=kind)
        ticks = sorted({size for sizes in timings_by_kind.values() for size in sizes})
        axes.set_xticks(ticks, [str(tick) for tick in ticks])
        axes.minorticks_off()
        axes.set(xlabel="components", ylabel=label)

    draw(training_axes, "training, one iteration (s)", lambda timing: timing.training_seconds)
    draw(extraction_axes, "extraction (s)", lambda timing: timing.extraction_seconds)
    draw(size_axes, "model file (MB)", lambda timing: timing.model_bytes / 1e6)
    extraction_axes.legend()
    return figure


def _significance_figure(trials: int) -> Figure:
    """The least significant difference for the paper's numbers of trials, and for this run's."""
    figure = new_figure()
    (axes,) = figure.axes
    baselines = np.linspace(0, 0.5, 101)

    def draw(name: str, count: int, line_style: str) -> None:
        differences = least_significant_difference(baselines, count)
        axes.plot(100 * baselines, 100 * differences, line_style, label=f"{name}, n = {count:,}")

    for corpus, count in PAPER_TRIALS.items():
        draw(f"the paper's {corpus}", count, "--")
    draw("this run", trials, "-")
    axes.set(
        xlabel="error rate of the better system (%)",
        ylabel="least significant difference at 95 % (points)",
    )
    figure.legend(fontsize="small", loc="outside upper center", ncols=2)
    return figure
