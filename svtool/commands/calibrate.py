"""Turn scores into natural-log likelihood ratios."""

from collections.abc import Sequence
from dataclasses import dataclass

from svtool.commands.declaration import command
from svtool.errors import SvtoolError
from svtool.paths import PathLike
from svtool.pipeline.options import DurationOptions


@dataclass(frozen=True, kw_only=True)
class CalibrateOptions(DurationOptions):
    """Options of `calibrate`."""


@command(
    usage="CALIBRATION.h5 SCORES... LLRS",
    writes="llrs",
    example="exp/fusion.h5 exp/eval.jfa exp/eval.plda exp/eval.llrs",
)
def calibrate(
    calibration: PathLike,
    scores: Sequence[PathLike],
    llrs: PathLike,
    options: CalibrateOptions = CalibrateOptions(),
) -> None:
    """Writes a natural-log likelihood ratio for each trial of the first score file."""
    from svtool.archives.hdf5 import Header
    from svtool.archives.model_kinds import CALIBRATION
    from svtool.archives.models import load_model
    from svtool.archives.scores import write_scores
    from svtool.pipeline.calibration import _side, _stacked

    given = load_model(calibration, CALIBRATION)
    sides, systems = (size - 1 for size in given.model.weights.shape)
    if len(scores) != systems:
        raise SvtoolError(
            f"{calibration} was trained on {systems} score files, and {len(scores)} were given."
        )
    if bool(sides) != bool(options.durations):
        raise SvtoolError(
            f"{calibration} was trained {'with' if sides else 'without'} --durations. Do the same here."
        )
    trials, values, makers = _stacked(scores, None, scores[0])
    for path, maker, expected in zip(scores, makers, given.header.details["backends"], strict=True):
        if maker and expected and maker != expected:
            raise SvtoolError(
                f"{path} is from another back end than {calibration} expects in its place. Check the order."
            )
    header = Header("scores", options.record(), lineage={"backend": given.header.fingerprint})
    write_scores(llrs, trials, given.model(values, _side(trials, scores[0], options)), header)
