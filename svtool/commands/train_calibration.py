"""Learn to turn scores into likelihood ratios, fusing several."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from svtool.commands.declaration import command
from svtool.options import option
from svtool.paths import PathLike
from svtool.pipeline.options import DurationOptions

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class CalibrationOptions(DurationOptions):
    """Options of `train-calibration`."""

    prior: float = option(0.5, "Weight of the targets in the fit.", low=1e-6, high=1 - 1e-6)


@command(
    usage="SCORES... TRIALS CALIBRATION.h5",
    writes="calibration",
    makes="calibration",
    example="exp/dev.jfa exp/dev.plda data/dev/trials exp/fusion.h5",
)
def train_calibration(
    scores: Sequence[PathLike],
    trials: PathLike,
    calibration: PathLike,
    options: CalibrationOptions = CalibrationOptions(),
) -> None:
    """Fits the map from one system's scores, or several's, to natural-log likelihood ratios.

    Args:
        scores: A score file for each system.
        trials: The trial list, with labels. Every system must have scored all of it.
        calibration: The model file to write.
        options: The targets' weight, and any durations to use as side information.
    """
    from svtool.archives.header import Header
    from svtool.archives.models import save_model
    from svtool.backend.calibration import train_calibration as fit_calibration
    from svtool.pipeline import flattery
    from svtool.pipeline.calibration_inputs import SystemScores, side_information
    from svtool.pipeline.evaluation import Key

    key = Key.read(trials, scores[0])
    systems = SystemScores.read(scores, key.trials, trials)
    for warning in flattery.warnings_of(systems.marks):
        log.warning("%s A calibration on them gives ratios that are too strong.", warning)
    side = side_information(key.trials, trials, options)
    model = fit_calibration(systems.scores, key.targets, side, options.prior)
    header = Header("calibration", options.record(), details={"backends": systems.backends})
    save_model(calibration, model, header)
