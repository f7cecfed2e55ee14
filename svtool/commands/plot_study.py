"""Draw the first paper's figures from a recipe's results."""

from pathlib import Path

from svtool.commands.declaration import command
from svtool.errors import SvtoolError
from svtool.paths import PathLike


@command(
    usage="RESULTS.tsv OUT",
    writes="out",
    example="exp/results.tsv exp/figures",
)
def plot_study(results: PathLike, out: PathLike) -> None:
    """Writes the first paper's figures, and summary.md, into a folder."""
    from svtool.evaluation import study
    from svtool.evaluation.plotting import encoded
    from svtool.output import write_bytes, write_text
    from svtool.pipeline.results import _read_results

    table = _read_results(results)
    try:
        figures, summary = dict(study.figures(table)), study.summary(table)
    except KeyError as error:
        raise SvtoolError(f"{results} is incomplete: a system has no {error}.") from None
    if not figures:
        raise SvtoolError(f"{results} has no sweep. Its systems need names like gsv-plda-beta0.1.")
    for name, figure in figures.items():
        write_bytes(Path(out, f"{name}.png"), encoded(figure, "png"))
    write_text(Path(out, "summary.md"), summary)
