"""Weigh whether recordings are of one speaker."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from svtool.commands.declaration import command
from svtool.embedders.options import NetworkSettings, is_network
from svtool.paths import PathLike
from svtool.system.options import Decision


@dataclass(frozen=True, kw_only=True)
class VerifyOptions(Decision, NetworkSettings):
    """Options of `verify`."""


@command(
    usage="SYSTEM.h5|NETWORK.onnx KNOWN.wav... QUESTIONED.wav",
    example="system.h5 interview.wav call.wav:2@10-42.5",
)
def verify(
    system: PathLike,
    known: Sequence[PathLike],
    questioned: PathLike,
    options: VerifyOptions = VerifyOptions(),
) -> dict[str, Any]:
    """Weighs whether the questioned recording is of the known speaker.

    Args:
        system: From `train` or `adapt`. Or an ONNX network, perhaps as `hf://OWNER/REPOSITORY/FILE`.
        known: Recordings of one speaker. Each may name a channel and a span: `call.wav:2@10-42.5`.
        questioned: A recording of one speaker.

    Returns:
        The fields of a `Verification`: the log-likelihood ratio, a decision, and what was heard.
        With a network, those of a `Similarity`.
    """
    network_settings = options.part(NetworkSettings)
    network_settings.require_network(system)
    if not is_network(system):
        from svtool.system.recogniser import Recogniser

        return asdict(Recogniser(system).verify(known, questioned, options))

    from svtool.embedders.network_files import open_network
    from svtool.system.similarity import compare_by_network

    of_decision = set(options.part(Decision).changed()) - {"channel"}
    options.refuse(of_decision, "a network alone gives no ratio to decide by")
    network = open_network(system, network_settings)
    return asdict(compare_by_network(network, known, questioned, options.channel))
