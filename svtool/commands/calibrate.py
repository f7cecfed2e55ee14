"""Turn scores into natural-log likelihood ratios."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from svtool.commands.declaration import command
from svtool.errors import SvtoolError
from svtool.paths import PathLike
from svtool.pipeline.options import DurationOptions

if TYPE_CHECKING:
    from svtool.archives.models import ModelFile
    from svtool.backend.calibration import Calibration

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class CalibrateOptions(DurationOptions):
    """Options of `calibrate`."""


@command(
    usage="CALIBRATION.h5 SCORES... LLRS",
    writes="llrs",
    makes="scores",
    example="exp/fusion.h5 exp/eval.jfa exp/eval.plda exp/eval.llrs",
)
def calibrate(
    calibration: PathLike,
    scores: Sequence[PathLike],
    llrs: PathLike,
    options: CalibrateOptions = CalibrateOptions(),
) -> None:
    """Writes a natural-log likelihood ratio for each trial of the first score file.

    Args:
        calibration: A model from `train_calibration`.
        scores: A score file for each system, in the order that the model was trained with.
        llrs: The file to write: text, or HDF5 if its name ends in .h5.
        options: The durations, if the model was trained with durations.
    """
    from svtool.archives.header import Header
    from svtool.archives.model_kinds import CALIBRATION
    from svtool.archives.models import load_model
    from svtool.archives.scores import write_scores
    from svtool.pipeline.calibration_inputs import SystemScores, side_information

    model_file = load_model(calibration, CALIBRATION)
    _require_inputs_as_in_training(model_file, len(scores), bool(options.durations))
    systems = SystemScores.read(scores, trials=None, named_in=scores[0])
    _require_same_backends(model_file, scores, systems.backends)

    side = side_information(systems.trials, scores[0], options)
    header = Header("scores", options.record(), lineage={"backend": model_file.header.fingerprint})
    header.details.update(systems.marks, backends=systems.backends)
    write_scores(llrs, systems.trials, model_file.model(systems.scores, side), header)


def _require_inputs_as_in_training(
    model_file: "ModelFile[Calibration]", score_files: int, has_durations: bool
) -> None:
    model = model_file.model
    if score_files != model.systems:
        raise SvtoolError(
            f"{model_file.path} was trained on {model.systems} score files, and {score_files} "
            "were given."
        )
    needs_durations = model.side_measures > 0
    if has_durations != needs_durations:
        how = "with" if needs_durations else "without"
        raise SvtoolError(f"{model_file.path} was trained {how} --durations. Do the same here.")


def _require_same_backends(
    model_file: "ModelFile[Calibration]", paths: Sequence[PathLike], backends: Sequence[str]
) -> None:
    """Refuses scores from another back end than in training, where both are recorded.

    Text is how a calibration is carried over to a back end that was trained again, so for text that
    is only a warning, unless the files have changed places.
    """
    from svtool.archives.scores import is_hdf5_name

    expected_backends = model_file.header.details["backends"]
    for path, backend, expected in zip(paths, backends, expected_backends, strict=True):
        if backend and expected and backend != expected:
            problem = (
                f"{path} is from another back end than {model_file.path} expects in its place."
            )
            if is_hdf5_name(path) or backend in expected_backends:
                raise SvtoolError(f"{problem} Check the order.")
            log.warning(problem)
