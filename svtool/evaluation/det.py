"""Detection error trade-off curves."""

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtri

from svtool.evaluation.detection import Roc
from svtool.evaluation.options import Costs
from svtool.evaluation.plotting import literal

TICKS = np.array([0.01, 0.1, 0.5, 1, 2, 5, 10, 20, 40, 60, 80])  # percent
MOST_POINTS = 2000


def _deviates(rates: np.ndarray) -> np.ndarray:
    return ndtri(np.clip(rates, 1e-7, 1 - 1e-7))


def draw_det(axes: Axes, systems: dict[str, Roc], costs: Costs) -> None:
    """A curve for each system, with a dot at its least detection cost."""
    for index, (name, roc) in enumerate(systems.items()):
        misses, alarms = map(_deviates, roc.rates)
        # Evenly along the curve, so that millions of trials draw as fast as thousands.
        kept = np.unique(
            np.searchsorted(misses - alarms, np.linspace(-10.5, 10.5, MOST_POINTS)).clip(
                max=len(misses) - 1
            )
        )
        colour, label = f"C{index % 10}", f"{literal(name)} ({100 * roc.eer:.1f} %)"
        axes.plot(
            alarms[kept], misses[kept], ("-", "--", ":")[index // 10 % 3], color=colour, label=label
        )
        best = costs.of(*roc.rates).argmin()
        axes.plot(alarms[best], misses[best], "o", color=colour, markersize=4)
    ticks, labels = ndtri(TICKS / 100), [f"{tick:g}" for tick in TICKS]
    axes.plot(ticks, ticks, color="grey", linewidth=0.5)
    axes.set_xticks(ticks, labels)
    axes.set_yticks(ticks, labels)
    axes.set(
        xlim=ticks[[0, -1]],
        ylim=ticks[[0, -1]],
        xlabel="false alarms (%)",
        ylabel="misses (%)",
        aspect=1,
    )
    axes.legend(
        title="system (EER); dots: minDCF",
        fontsize="small",
        title_fontsize="small",
        loc="lower left",
    )
