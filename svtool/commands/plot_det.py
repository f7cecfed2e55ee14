"""Draw the DET curves of several systems."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from svtool.commands.declaration import command
from svtool.errors import SvtoolError
from svtool.evaluation.options import Costs
from svtool.options import option
from svtool.paths import PathLike


@dataclass(frozen=True, kw_only=True)
class DetOptions(Costs):
    label: tuple[str, ...] = option(
        (), "A system's name; once for each score file. Default: its path."
    )


@command(
    usage="SCORES... TRIALS PLOT.png",
    writes="plot",
    example="exp/jfa.scores exp/plda.scores data/eval/trials exp/det.png",
)
def plot_det(
    scores: Sequence[PathLike], trials: PathLike, plot: PathLike, options: DetOptions = DetOptions()
) -> None:
    """Draws the DET curves of several systems, as PNG, PDF or SVG by the output's name."""
    from svtool.evaluation.det import draw_det
    from svtool.evaluation.detection import Roc
    from svtool.evaluation.plotting import encoded, new_figure
    from svtool.output import write_bytes
    from svtool.pipeline.evaluation import Key

    if (file_format := Path(plot).suffix[1:].lower()) not in ("png", "pdf", "svg"):
        raise SvtoolError(f"The plot's name must end in .png, .pdf or .svg; {plot} does not.")
    if len(set(names := options.label or list(map(str, scores)))) != len(scores):
        raise SvtoolError("Each score file needs a --label of its own.")
    key, figure = Key.read(trials), new_figure(width=6.4, height=6.4)
    curves = {
        name: Roc.of(key.scores(path), key.targets)
        for name, path in zip(names, scores, strict=True)
    }
    draw_det(figure.axes[0], curves, options)
    write_bytes(plot, encoded(figure, file_format))
