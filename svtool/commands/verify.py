"""Weigh whether recordings are of one speaker."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from svtool.commands.declaration import command
from svtool.paths import PathLike
from svtool.system.options import Decision


@command(
    usage="SYSTEM.h5 KNOWN.wav... QUESTIONED.wav",
    example="system.h5 interview.wav call.wav:2@10-42.5",
)
def verify(
    system: PathLike,
    known: Sequence[PathLike],
    questioned: PathLike,
    options: Decision = Decision(),
) -> dict[str, Any]:
    """The log-likelihood ratio that the questioned recording is of the known speaker, and a decision."""
    from svtool.pipeline.decisions import _warn_of_narrow_band
    from svtool.system.recogniser import Recogniser

    result = Recogniser(system).verify(known, questioned, options)
    _warn_of_narrow_band([*result.known, result.questioned])
    return asdict(result)
