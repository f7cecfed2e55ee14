"""Draw the DET curves of several systems."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from svtool.commands.declaration import command
from svtool.errors import SvtoolError
from svtool.evaluation.options import Costs
from svtool.options import Replacing, option
from svtool.paths import PathLike


@dataclass(frozen=True, kw_only=True)
class DetOptions(Costs, Replacing):
    """Options of `plot-det`."""

    label: tuple[str, ...] = option(
        (), "A system's name; once for each score file. Default: its path."
    )


@command(
    usage="SCORES... TRIALS PLOT.png",
    writes="plot",
    makes="plot",
    example="exp/jfa.scores exp/plda.scores data/eval/trials exp/det.png",
)
def plot_det(
    scores: Sequence[PathLike], trials: PathLike, plot: PathLike, options: DetOptions = DetOptions()
) -> None:
    """Draws the DET curves of several systems in one plot.

    Args:
        scores: A score file for each system.
        trials: The labelled trial list.
        plot: The file to write: PNG, PDF or SVG, by its suffix.
        options: The systems' names, and the costs at which minDCF is marked.
    """
    from svtool.evaluation.det import draw_det
    from svtool.evaluation.detection import Roc
    from svtool.evaluation.plotting import encoded, new_figure
    from svtool.output import write_bytes
    from svtool.pipeline.evaluation import Key
    from svtool.pipeline.outputs import PLOT, PLOT_MARK

    file_format = Path(plot).suffix.removeprefix(".").lower()
    if file_format not in ("png", "pdf", "svg"):
        raise SvtoolError(f"The plot's name must end in .png, .pdf or .svg; {plot} does not.")
    labels = options.label or [str(path) for path in scores]
    if not len(labels) == len(set(labels)) == len(scores):
        raise SvtoolError("Each score file needs a --label of its own.")

    key = Key.read(trials, scores[0])
    curves = {
        label: Roc.of(key.scores(path), key.targets)
        for label, path in zip(labels, scores, strict=True)
    }
    figure = new_figure(width=6.4, height=6.4)
    draw_det(figure.axes[0], curves, options)
    write_bytes(plot, PLOT, encoded(figure, file_format, creator=PLOT_MARK))
