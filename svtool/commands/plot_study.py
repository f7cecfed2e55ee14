"""Draw the first paper's figures from a recipe's results."""

from svtool.commands.declaration import command
from svtool.errors import SvtoolError
from svtool.options import Replacing
from svtool.paths import PathLike


@command(
    usage="RESULTS.tsv OUT",
    writes="out",
    example="exp/results.tsv exp/figures",
)
def plot_study(results: PathLike, out: PathLike, options: Replacing = Replacing()) -> None:
    """Draws the figures of Jiang and Leung's study, and summarises it.

    Args:
        results: A table that `tabulate` wrote, with systems named like `gsv-plda-beta0.1`,
            `ivector-plda-iter3` or `mfalv-components64`.
        out: The folder for the PNG files and summary.md.
    """
    from svtool.evaluation.plotting import encoded
    from svtool.evaluation.study_figures import study_figures
    from svtool.evaluation.study_summary import study_summary
    from svtool.output_folder import write_folder
    from svtool.pipeline.results import read_results

    table = read_results(results)
    try:
        figures = study_figures(table)
        summary = study_summary(table)
    except KeyError as error:
        raise SvtoolError(f"{results} is incomplete: a system has no {error}.") from None
    if not figures:
        raise SvtoolError(f"{results} has no sweep. Its systems need names like gsv-plda-beta0.1.")

    files = {f"{name}.png": encoded(figure, "png") for name, figure in figures.items()}
    write_folder(out, "plot-study", files | {"summary.md": summary.encode()})
