"""Lay a recipe's EERs and costs out as a Markdown table."""

from dataclasses import dataclass

from svtool.commands.declaration import command
from svtool.options import Options, option
from svtool.paths import PathLike


@dataclass(frozen=True, kw_only=True)
class SummaryOptions(Options):
    set: tuple[str, ...] = option(
        (), "A set to show, if it has results; may be repeated. Default: all."
    )


@command(
    usage="RESULTS.tsv TABLE.md",
    writes="table",
    example="exp/results.tsv exp/table.md --set eval",
)
def summarise(
    results: PathLike, table: PathLike, options: SummaryOptions = SummaryOptions()
) -> None:
    """Writes a Markdown table of EER and minDCF, both times 100: systems down, sets across."""
    from svtool.evaluation.tables import markdown_table
    from svtool.output import write_text
    from svtool.pipeline.results import _read_results

    found = {key: metrics for key, metrics in _read_results(results).items() if "eer" in metrics}
    sets = [
        s
        for s in options.set or dict.fromkeys(s for _, s in found)
        if any(s == key[1] for key in found)
    ]

    def cell(metrics: dict[str, float], name: str) -> str:
        bounds = [
            f"{100 * metrics[name + end]:.1f}" for end in ("_low", "_high") if name + end in metrics
        ]
        return (
            f"{100 * metrics[name]:.2f}" + f" [{', '.join(bounds)}]" * bool(bounds)
            if name in metrics
            else ""
        )

    columns = [
        (s, name, title)
        for s in sets
        for name, title in (("eer", "EER (%)"), ("min_dcf", "minDCF × 100"))
    ]
    systems = dict.fromkeys(system for system, set_name in found if set_name in sets)
    rows = [
        [system, *(cell(found.get((system, s), {}), name) for s, name, _ in columns)]
        for system in systems
    ]
    write_text(
        table, markdown_table(["system", *(f"{s} {title}" for s, _, title in columns)], rows)
    )
