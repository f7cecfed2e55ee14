"""Learn to turn scores into likelihood ratios, fusing several."""

from collections.abc import Sequence
from dataclasses import dataclass

from svtool.commands.declaration import command
from svtool.options import option
from svtool.paths import PathLike
from svtool.pipeline.options import DurationOptions


@dataclass(frozen=True, kw_only=True)
class CalibrationOptions(DurationOptions):
    prior: float = option(0.5, "Weight of the targets in the fit.", low=1e-6, high=1 - 1e-6)


@command(
    usage="SCORES... TRIALS CALIBRATION.h5",
    writes="calibration",
    example="exp/dev.jfa exp/dev.plda data/dev/trials exp/fusion.h5",
)
def train_calibration(
    scores: Sequence[PathLike],
    trials: PathLike,
    calibration: PathLike,
    options: CalibrationOptions = CalibrationOptions(),
) -> None:
    """Fits the map from one system's scores, or several's, to natural-log likelihood ratios."""
    from svtool.archives.hdf5 import Header
    from svtool.archives.models import save_model
    from svtool.backend import calibration as fitting
    from svtool.pipeline.calibration import _side, _stacked
    from svtool.pipeline.evaluation import Key

    key = Key.read(trials)
    _, values, makers = _stacked(scores, key.trials, trials)
    model = fitting.train_calibration(
        values, key.targets, _side(key.trials, trials, options), options.prior
    )
    save_model(
        calibration, model, Header("calibration", options.record(), details={"backends": makers})
    )
