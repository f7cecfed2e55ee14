"""Detection error trade-off (DET) curves."""

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtri

from svtool.arrays import Floats, Ints
from svtool.evaluation.detection import Roc
from svtool.evaluation.options import Costs
from svtool.evaluation.plotting import literal

TICK_PERCENTAGES = np.array([0.01, 0.1, 0.5, 1, 2, 5, 10, 20, 40, 60, 80])
RATE_FLOOR = 1e-7  # rates of 0 and 1 would have infinite normal deviates
WIDEST_GAP = 10.5  # between two deviates: RATE_FLOOR keeps each within ±5.2
MOST_POINTS = 2000  # of one curve, so that millions of trials draw as fast as thousands
COLOUR_COUNT = 10  # in Matplotlib's cycle; each further round has the next line style
LINE_STYLES = ("-", "--", ":")


def draw_det(axes: Axes, systems: dict[str, Roc], costs: Costs) -> None:
    """Draws a DET curve for each named system, with a dot at its least detection cost."""
    for index, (name, roc) in enumerate(systems.items()):
        colour = f"C{index % COLOUR_COUNT}"
        line_style = LINE_STYLES[index // COLOUR_COUNT % len(LINE_STYLES)]
        label = f"{literal(name)} ({100 * roc.eer:.1f} %)"

        miss_rates, false_alarm_rates = roc.rates
        misses = _normal_deviates(miss_rates)
        false_alarms = _normal_deviates(false_alarm_rates)
        shown = _evenly_spaced_points(misses, false_alarms)
        axes.plot(false_alarms[shown], misses[shown], line_style, color=colour, label=label)

        cheapest = costs.of(miss_rates, false_alarm_rates).argmin()
        axes.plot(false_alarms[cheapest], misses[cheapest], "o", color=colour, markersize=4)
    _label_axes(axes)


def _normal_deviates(rates: Floats) -> Floats:
    return ndtri(np.clip(rates, RATE_FLOOR, 1 - RATE_FLOOR))


def _evenly_spaced_points(misses: Floats, false_alarms: Floats) -> Ints:
    """The positions of at most MOST_POINTS points, spread along a curve of normal deviates."""
    gaps = misses - false_alarms  # rises along the curve
    positions = np.searchsorted(gaps, np.linspace(-WIDEST_GAP, WIDEST_GAP, MOST_POINTS))
    return np.unique(positions.clip(max=len(gaps) - 1))


def _label_axes(axes: Axes) -> None:
    """Adds the diagonal of equal errors, ticks in percent, and the legend."""
    ticks = ndtri(TICK_PERCENTAGES / 100)
    labels = [f"{percentage:g}" for percentage in TICK_PERCENTAGES]
    limits = (ticks[0], ticks[-1])
    axes.plot(ticks, ticks, color="grey", linewidth=0.5)
    axes.set_xticks(ticks, labels)
    axes.set_yticks(ticks, labels)
    axes.set(xlim=limits, ylim=limits, xlabel="false alarms (%)", ylabel="misses (%)", aspect=1)
    axes.legend(
        title="system (EER); dots: minDCF",
        fontsize="small",
        title_fontsize="small",
        loc="lower left",
    )
