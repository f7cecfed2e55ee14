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
    """Weighs whether the questioned recording is of the known speaker.

    Args:
        system: From `train` or `adapt`.
        known: Recordings of one speaker. Each may name a channel and a span: `call.wav:2@10-42.5`.
        questioned: A recording of one speaker.

    Returns:
        The fields of a `Verification`: the log-likelihood ratio, a decision, and what was heard.
    """
    from svtool.system.recogniser import Recogniser

    return asdict(Recogniser(system).verify(known, questioned, options))
