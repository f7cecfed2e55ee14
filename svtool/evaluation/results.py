"""A recipe's results in memory, and their table of EERs and costs."""

from collections.abc import Sequence

from svtool.evaluation.tables import markdown_table, percent_with_interval

Metrics = dict[str, float]  # by name; the ends of an interval are NAME_low and NAME_high
Results = dict[tuple[str, str], Metrics]  # by the names of a system and of a test set

COLUMN_TITLES = {"eer": "EER (%)", "min_dcf": "minDCF × 100"}


def bound_names(metric: str) -> tuple[str, str]:
    """The names under which results hold the two ends of a metric's interval."""
    return f"{metric}_low", f"{metric}_high"


def bounds_of(metrics: Metrics, metric: str) -> list[float]:
    """The ends of a metric's interval, or an empty list if it has none."""
    return [metrics[name] for name in bound_names(metric) if name in metrics]


def verification_table(results: Results, wanted_sets: Sequence[str] = ()) -> str:
    """A Markdown table of EER and minDCF, both times 100, with systems down and sets across.

    Args:
        results: A recipe's results. Those without an EER are left out.
        wanted_sets: The sets to show, in this order, if they have results. By default, all.
    """
    with_eer = {key: metrics for key, metrics in results.items() if "eer" in metrics}
    available_sets = dict.fromkeys(set_name for _, set_name in with_eer)
    sets = [set_name for set_name in wanted_sets or available_sets if set_name in available_sets]
    systems = dict.fromkeys(system for system, set_name in with_eer if set_name in sets)

    heading = ["system"]
    for set_name in sets:
        heading += [f"{set_name} {title}" for title in COLUMN_TITLES.values()]
    rows = []
    for system in systems:
        row = [system]
        for set_name in sets:
            metrics = with_eer.get((system, set_name), {})
            row += [_cell(metrics, metric) for metric in COLUMN_TITLES]
        rows.append(row)
    return markdown_table(heading, rows)


def _cell(metrics: Metrics, metric: str) -> str:
    if metric not in metrics:
        return ""
    return percent_with_interval(metrics[metric], bounds_of(metrics, metric))
