"""The summary of Jiang and Leung's study in Markdown, from a recipe's results."""

from itertools import combinations

from svtool.evaluation.results import Results
from svtool.evaluation.significance import proportions_test
from svtool.evaluation.study import PAPERS_SET, SweepPoint, error_bounds, error_rate, sweep_points
from svtool.evaluation.tables import markdown_table, percent_with_interval

INTRODUCTION = (
    "Least error (%) of each sweep on the test data, its 95 % interval, and its β or iteration.\n\n"
)
COMPARED_KINDS = ("gsv", "ivector", "mfalv")

BestPoints = dict[tuple[str, str], SweepPoint]  # by kind and back end


def study_summary(results: Results) -> str:
    """Two tables: each sweep's best point beside the paper's, and the paper's test among them.

    The paper's own results are those of the set named `paper`.
    """
    best = _best_points(sweep_points(results))
    paper_errors = {
        system: error_rate(metrics)
        for (system, set_name), metrics in results.items()
        if set_name == PAPERS_SET
    }
    return INTRODUCTION + _best_points_table(best, paper_errors) + _significance_table(best)


def _best_points(points: list[SweepPoint]) -> BestPoints:
    """The point of least error in each sweep. Of equal errors, the least β or iteration wins."""

    def rank(point: SweepPoint) -> tuple[float, float]:
        return error_rate(point.metrics), point.value

    best: BestPoints = {}
    for point in points:
        sweep = (point.kind, point.backend)
        if sweep not in best or rank(point) <= rank(best[sweep]):
            best[sweep] = point
    return best


def _best_points_table(best: BestPoints, paper_errors: dict[str, float]) -> str:
    kinds = dict.fromkeys(kind for kind, _ in best)
    backends = dict.fromkeys(backend for _, backend in best)
    heading = ["kind", *backends]
    if paper_errors:
        heading.append("the paper's, with plda")
    rows = []
    for kind in kinds:
        row = [kind] + [_point_cell(best.get((kind, backend))) for backend in backends]
        if paper_errors:
            error = paper_errors.get(f"{kind}-plda")
            row.append("" if error is None else f"{100 * error:.2f}")
        rows.append(row)
    return markdown_table(heading, rows)


def _point_cell(point: SweepPoint | None) -> str:
    """Such as `9.51 [8.9, 10.2] at β 0.1`."""
    if point is None:
        return ""
    error = percent_with_interval(error_rate(point.metrics), error_bounds(point.metrics))
    if point.parameter is None:
        return error
    symbol = "β " if point.parameter == "beta" else ""
    return f"{error} at {symbol}{point.value:g}"


def _significance_table(best: BestPoints) -> str:
    """The paper's test between each two of its main kinds, at their best points with PLDA."""
    points = [best[kind, "plda"] for kind in COMPARED_KINDS if (kind, "plda") in best]
    rows = []
    for first, second in combinations(points, 2):
        first_error = error_rate(first.metrics)
        second_error = error_rate(second.metrics)
        test = proportions_test(first_error, second_error, int(first.metrics["trials"]))
        rows.append(
            [
                f"{first.kind} - {second.kind}",
                f"{100 * (first_error - second_error):+.2f}",
                f"{test['p_value']:.3f}",
                "yes" if test["significant"] else "no",
            ]
        )
    heading = ["with plda", "difference (points)", "p, by the paper's test", "significant"]
    return markdown_table(heading, rows)
