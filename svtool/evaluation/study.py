"""The figures and the summary of Jiang and Leung's study, from a recipe's results.

Systems are named KIND-BACKEND-betaB or KIND-BACKEND-iterN, and timings KIND-componentsM.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from matplotlib.figure import Figure

from svtool.evaluation.plotting import new_figure
from svtool.evaluation.significance import least_significant_difference, proportions_test
from svtool.evaluation.tables import markdown_table

Results = dict[tuple[str, str], dict[str, float]]  # (system, set): {metric: value}
SWEEP = re.compile(r"([a-z]+)-([a-z]+)-(beta|iter)(\d[\d.e+-]*)")
TIMING = re.compile(r"([a-z]+)-components(\d+)")
AXIS_NAMES = {"beta": "β", "iter": "EM iterations"}
MAIN_KINDS = ("gsv", "ivector", "mfalv")
PAPER_TRIALS = {"Ahumada": 1200, "Kingline081": 1998, "VoxCeleb1": 37720}
MARKERS = "os^vDPX*<>"


@dataclass(frozen=True)
class Point:
    kind: str
    backend: str
    axis: str
    value: float
    metrics: dict[str, float]

    @property
    def error(self) -> float:
        return error_of(self.metrics)

    def __str__(self) -> str:
        bounds = [
            error_of(self.metrics, end)
            for end in ("_low", "_high")
            if f"{measure_of(self.metrics)}{end}" in self.metrics
        ]
        spread = " [{:.1f}, {:.1f}]".format(*sorted(100 * b for b in bounds)) if bounds else ""
        return f"{100 * self.error:.2f}{spread} at {'β ' * (self.axis == 'beta')}{self.value:g}"


def measure_of(metrics: dict[str, float]) -> str:
    return "eer" if "eer" in metrics else "accuracy"


def error_of(metrics: dict[str, float], end: str = "") -> float:
    return metrics[f"eer{end}"] if "eer" in metrics else 1 - metrics[f"accuracy{end}"]


def sweep_points(results: Results) -> list[Point]:
    named = ((SWEEP.fullmatch(system), metrics) for (system, _), metrics in results.items())
    return [
        Point(name[1], name[2], name[3], float(name[4]), metrics) for name, metrics in named if name
    ]


def _sweep_figure(points: list[Point], backend: str) -> Figure:
    swept = [axis for axis in AXIS_NAMES if any(p.axis == axis for p in points)]
    figure, verifying = new_figure(len(swept), width=6), "eer" in points[0].metrics
    for axes, axis in zip(figure.axes, swept, strict=True):
        for i, kind in enumerate(dict.fromkeys(p.kind for p in points if p.axis == axis)):
            line = sorted(
                (p.value, 100 * p.metrics[measure_of(p.metrics)]) for p in points if p.kind == kind
            )
            axes.plot(*zip(*line, strict=True), marker=MARKERS[i % len(MARKERS)], label=kind)
        ticks = sorted({p.value for p in points if p.axis == axis})
        axes.set(xscale="log" if axis == "beta" else "linear", xlabel=AXIS_NAMES[axis])
        axes.set(ylabel="EER (%)" if verifying else "accuracy (%)", title=f"Back end: {backend}")
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.minorticks_off()
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def _timings(results: Results) -> dict[str, dict[int, tuple[float, float, float]]]:
    """For each kind and number of components: seconds of training and of extraction, and bytes."""
    found: dict[str, dict[int, tuple[float, float, float]]] = defaultdict(dict)
    for system in dict.fromkeys(system for system, _ in results):
        if name := TIMING.fullmatch(system):
            training = results[system, "training"]
            extraction = sum(
                m["seconds"]
                for (s, part), m in results.items()
                if s == system and part != "training"
            )
            # A supervector needs no training beyond the UBM, which all three methods share.
            found[name[1]][int(name[2])] = (
                training["seconds"] * (name[1] != "gsv"),
                extraction,
                training["bytes"],
            )
    return found


def _timing_figure(timings: dict[str, dict[int, tuple[float, float, float]]]) -> Figure:
    figure = new_figure(3, width=4.0)
    labels = "training, one iteration (s)", "extraction (s)", "model file (MB)"
    for column, (axes, label) in enumerate(zip(figure.axes, labels, strict=True)):
        for i, (kind, own) in enumerate(timings.items()):
            if any(
                values := [own[size][column] / (1e6 if column == 2 else 1) for size in sorted(own)]
            ):
                axes.loglog(sorted(own), values, color=f"C{i}", marker=MARKERS[i], label=kind)
        sizes = sorted({size for own in timings.values() for size in own})
        axes.set_xticks(sizes, list(map(str, sizes)))
        axes.minorticks_off()
        axes.set(xlabel="components", ylabel=label)
    figure.axes[1].legend()
    return figure


def _significance_figure(trials: int) -> Figure:
    figure, baselines = new_figure(), np.linspace(0, 0.5, 101)
    for name, count in {
        **{f"the paper's {n}": c for n, c in PAPER_TRIALS.items()},
        "this run": trials,
    }.items():
        least = 100 * least_significant_difference(baselines, count)
        figure.axes[0].plot(
            100 * baselines,
            least,
            "-" if name == "this run" else "--",
            label=f"{name}, n = {count:,}",
        )
    figure.axes[0].set(
        xlabel="error rate of the better system (%)",
        ylabel="least significant difference at 95 % (points)",
    )
    figure.legend(fontsize="small", loc="outside upper center", ncols=2)
    return figure


def figures(results: Results) -> Iterator[tuple[str, Figure]]:
    points = sweep_points(results)
    for backend in dict.fromkeys(p.backend for p in points):
        yield backend, _sweep_figure([p for p in points if p.backend == backend], backend)
    if timings := _timings(results):
        yield "time", _timing_figure(timings)
    if points:
        yield "significance", _significance_figure(int(points[0].metrics["trials"]))


def summary(results: Results) -> str:
    """In Markdown: each sweep's best point beside the paper's, and the paper's test among them."""
    points = sweep_points(results)
    best = {(p.kind, p.backend): p for p in sorted(points, key=lambda p: (-p.error, -p.value))}
    backends = list(dict.fromkeys(p.backend for p in points))
    paper = {
        system: f"{100 * error_of(m):.2f}"
        for (system, part), m in results.items()
        if part == "paper"
    }
    rows = [
        [
            kind,
            *(str(best.get((kind, b), "")) for b in backends),
            *[paper.get(f"{kind}-plda", "")] * bool(paper),
        ]
        for kind in dict.fromkeys(p.kind for p in points)
    ]
    text = "Least error (%) of each sweep on the test data, its 95 % interval, and its β or iteration.\n\n"
    text += markdown_table(["kind", *backends, *["the paper's, with plda"] * bool(paper)], rows)
    rows = []
    for a, b in combinations([best[k, "plda"] for k in MAIN_KINDS if (k, "plda") in best], 2):
        test = proportions_test(a.error, b.error, int(a.metrics["trials"]))
        difference = f"{100 * (a.error - b.error):+.2f}"
        rows.append(
            [
                f"{a.kind} - {b.kind}",
                difference,
                f"{test['p_value']:.3f}",
                "yes" if test["significant"] else "no",
            ]
        )
    return text + markdown_table(
        ["with plda", "difference (points)", "p, by the paper's test", "significant"], rows
    )
